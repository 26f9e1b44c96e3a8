#include "common/core/placement/allocation.hpp"

#include <numeric>
#include <set>
#include <tuple>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/host_list/host_list.hpp"

namespace steplace {
namespace {

std::string first_label(const std::string& name) {
  return name.substr(0, name.find('.'));
}

}  // namespace

void Allocation::lose(const std::vector<std::string>& lost_names) {
  if (lost_names.empty()) return;
  const std::set<std::string> lost(lost_names.begin(), lost_names.end());
  for (Node& node : nodes) node.lost = node.lost || lost.contains(node.name);
  group_nodes();
}

void Allocation::group_nodes() {
  const auto facts = [](const Node& node) {
    return std::tie(node.sockets, node.threads_per_core, node.resources, node.lost);
  };
  first_alike.resize(nodes.size());
  for (NodeIndex node = 0; node < length(nodes); ++node) {
    first_alike[node] =
        node > 0 && facts(nodes[node]) == facts(nodes[node - 1]) ? first_alike[node - 1] : node;
  }
}

std::vector<NodeIndex> Allocation::lost_nodes() const {
  std::vector<NodeIndex> lost;
  for (NodeIndex node = 0; node < length(nodes); ++node) {
    if (hardware(node).lost) lost.push_back(node);
  }
  return lost;
}

bool Allocation::has_gpus() const {
  return any_of(nodes, [](const Node& node) { return !node.gpus.empty(); });
}

bool Allocation::same_run(const Allocation& other) const {
  return job == other.job && submitted == other.submitted && restarts == other.restarts;
}

std::vector<std::string> Allocation::names(const std::vector<NodeIndex>& some) const {
  std::vector<std::string> result;
  result.reserve(some.size());
  for (const NodeIndex node : some) result.push_back(nodes.at(node).name);
  return result;
}

std::string Allocation::host_list(const std::vector<NodeIndex>& some) const {
  return fold_hosts(names(some));
}

std::string Allocation::host_list() const {
  std::vector<NodeIndex> all(nodes.size());
  std::iota(all.begin(), all.end(), 0);
  return host_list(all);
}

void NodeFinder::index_names() const {
  const auto& nodes = allocation_->nodes;
  for (NodeIndex index = length(by_name_); index < length(nodes); ++index) {
    by_name_.emplace(nodes[index].name, index);
  }
}

void NodeFinder::index_aliases() const {
  if (!by_alias_.empty()) return;
  for (NodeIndex index = 0; index < length(allocation_->nodes); ++index) {
    const Node& node = allocation_->nodes[index];
    for (const auto& alias : {node.name, node.host_name, node.address}) {
      if (alias.empty()) continue;
      by_alias_.emplace(lower(alias), index);
      if (!parse_int(first_label(alias))) by_first_label_.emplace(first_label(lower(alias)), index);
    }
  }
}

std::vector<NodeIndex> NodeFinder::matches(const std::string& name) const {
  std::vector<NodeIndex> found;
  const auto look = [&](const Index& index, const std::string& key) {
    const auto [first, last] = index.equal_range(key);
    for (auto entry = first; entry != last; ++entry) add_once(found, entry->second);
    std::sort(found.begin(), found.end());
    return !found.empty();
  };
  index_names();
  if (look(by_name_, name)) return found;
  index_aliases();
  const std::string alias = lower(name);
  if (look(by_alias_, alias)) return found;
  // Slurm may know the name with its domain and the user without, or the other way round.
  look(alias == first_label(alias) ? by_first_label_ : by_alias_, first_label(alias));
  return found;
}

NodeIndex NodeFinder::find(const std::string& name, const std::string& asked_by,
                           const std::string& other_choices) const {
  const auto found = matches(name);
  if (found.size() == 1) return found[0];
  const std::string prefix = asked_by.empty() ? "" : asked_by + ": ";
  if (found.empty()) {
    fail("{}job {} has no node '{}'; name one of {}{}", prefix, allocation_->job, name,
         allocation_->host_list(), other_choices.empty() ? "" : ", or write " + other_choices);
  }
  fail("{}'{}' is the host of several nodes; name one of {}", prefix, name, allocation_->host_list(found));
}

}  // namespace steplace
