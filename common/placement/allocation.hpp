#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace steplace {

/// Generic resources by name. A typed one counts under both names: "gpu" and "gpu:a100".
using Gres = std::map<std::string, std::int64_t>;

/// Memory that Slurm does not track.
inline constexpr std::int64_t kAnyMemory = std::int64_t{1} << 50;

struct Resources {
  int cpus = 0;
  std::int64_t memory_mb = kAnyMemory;
  Gres gres;

  Resources& operator-=(const Resources& taken);
  bool operator==(const Resources&) const = default;
};

/// A node, and what the job has of it.
struct Node {
  std::string name;
  std::string host_name;
  std::string address;
  std::string features;
  int sockets = 1;
  int threads_per_core = 1;
  Resources resources;
  /// It has failed under --no-kill, or the job has given it back.
  bool lost = false;

  bool operator==(const Node&) const = default;
};

/// A position in `Allocation::nodes`.
using NodeIndex = int;

/// One run of a job. A requeue, or a reused job id, is another allocation.
struct Allocation {
  std::uint32_t job = 0;
  /// As users write it, if that is not just `job`: "123_4" or "123+1".
  std::string alias;
  std::int64_t submitted = 0;
  int restarts = 0;
  std::string batch_host;
  std::vector<Node> nodes;

  void lose(const std::vector<std::string>& lost_names);
  [[nodiscard]] std::vector<NodeIndex> lost_nodes() const;
  [[nodiscard]] bool same_run(const Allocation& other) const;
  [[nodiscard]] std::vector<std::string> names(const std::vector<NodeIndex>& some) const;
  [[nodiscard]] std::string host_list(const std::vector<NodeIndex>& some) const;
  [[nodiscard]] std::string host_list() const;
  bool operator==(const Allocation&) const = default;
};

/// Finds an allocation's nodes by NodeName, host name, FQDN or address, in any letter case.
class NodeFinder {
 public:
  explicit NodeFinder(const Allocation& allocation);

  [[nodiscard]] std::vector<NodeIndex> matches(const std::string& name) const;
  /// The one node of that name. Otherwise the error names `asked_by`, and lists the job's nodes.
  [[nodiscard]] NodeIndex find(const std::string& name, const std::string& asked_by = "") const;

 private:
  using Index = std::multimap<std::string, NodeIndex>;

  const Allocation* allocation_;
  Index by_name_;
  Index by_alias_;
  Index by_first_label_;
};

}  // namespace steplace
