#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/core/placement/node.hpp"

namespace steplace {

/// One run of a job. A requeue, or a reused job id, is another allocation.
struct Allocation {
  std::uint32_t job = 0;
  /// As users write it, if that is not just `job`: "123_4" or "123+1".
  std::string alias;
  std::int64_t submitted = 0;
  int restarts = 0;
  std::string batch_host;
  /// The job's own --gres or --gpus-per-node, which the controller applies to a step that names no GRES.
  int gpus_per_node = 0;
  std::vector<Node> nodes;
  /// See `group_nodes`.
  std::vector<NodeIndex> first_alike;

  /// Notes which neighbours have the same hardware, so that what fits is worked out once for all of them.
  void group_nodes();
  /// A node that is like that one in all but its names and features.
  [[nodiscard]] const Node& hardware(std::size_t node) const {
    return nodes[first_alike.empty() ? node : first_alike[node]];
  }
  void lose(const std::vector<std::string>& lost_names);
  [[nodiscard]] std::vector<NodeIndex> lost_nodes() const;
  [[nodiscard]] bool has_gpus() const;
  [[nodiscard]] bool same_run(const Allocation& other) const;
  [[nodiscard]] std::vector<std::string> names(const std::vector<NodeIndex>& some) const;
  [[nodiscard]] std::string host_list(const std::vector<NodeIndex>& some) const;
  [[nodiscard]] std::string host_list() const;
};

/// Finds an allocation's nodes by NodeName, host name, FQDN or address, in any letter case.
class NodeFinder {
 public:
  explicit NodeFinder(const Allocation& allocation) : allocation_(&allocation) {}

  [[nodiscard]] std::vector<NodeIndex> matches(const std::string& name) const;
  /// The one node of that name. Otherwise the error names `asked_by`, and lists the job's nodes and any
  /// `other_choices`.
  [[nodiscard]] NodeIndex find(const std::string& name, const std::string& asked_by = "",
                               const std::string& other_choices = "") const;

 private:
  using Index = std::unordered_multimap<std::string, NodeIndex>;

  /// Each index is built when it is first needed: most steps name no node.
  void index_names() const;
  void index_aliases() const;

  const Allocation* allocation_;
  mutable Index by_name_;
  mutable Index by_alias_;
  mutable Index by_first_label_;
};

}  // namespace steplace
