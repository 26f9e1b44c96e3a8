#include "common/core/placement/misfit.hpp"

#include <functional>
#include <map>

#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

/// "5: 2 on each of n[2-3], 1 on n4 and 0 on n1".
std::string describe_room(const Offers& offers, const Allocation& allocation) {
  std::map<int, std::vector<NodeIndex>, std::greater<>> by_room;
  for (NodeIndex node = 0; node < length(offers); ++node) by_room[offers[node].room].push_back(node);
  std::vector<std::string> parts;
  parts.reserve(by_room.size());
  std::int64_t total = 0;
  for (const auto& [tasks, nodes] : by_room) {
    total += std::int64_t{tasks} * length(nodes);
    const bool is_each = tasks > 0 && nodes.size() > 1;
    parts.push_back(formatted("{} on {}{}", tasks, is_each ? "each of " : "", allocation.host_list(nodes)));
  }
  return offers.size() == 1 ? parts[0] : formatted("{}: {}", total, enumerate(parts, 6));
}

std::string describe_size(const Node& node) {
  std::vector<std::string> parts{counted(node.resources.cpus, "CPU")};
  if (node.resources.memory_mb != kAnyMemory) parts.push_back(formatted("{} MB", node.resources.memory_mb));
  for (const auto& [name, count] : node.resources.gres) parts.push_back(formatted("{}:{}", name, count));
  return join(parts, ", ");
}

std::string describe_nodes(const PlacementSpec& spec, const Allocation& allocation) {
  std::string text;
  if (spec.min_nodes > 1 || spec.max_nodes == 1) {
    text = " on " + counted(spec.min_nodes, "node");
  } else if (spec.max_nodes > 0 && spec.max_nodes < std::min(spec.tasks, length(allocation.nodes))) {
    text = " on at most " + counted(spec.max_nodes, "node");
  }
  const auto named = spec.named_nodes();
  if (!named.empty()) text += " including " + allocation.host_list(named);
  if (spec.gpus > 0) text += " with " + counted(spec.gpus, "GPU");
  return text;
}

}  // namespace

std::optional<std::string> conflict_with_map(const PlacementSpec& spec, const Allocation& allocation) {
  if (spec.map.empty()) return std::nullopt;
  const auto nodes = nodes_of(spec.map);
  if (spec.tasks > 0 && spec.tasks != task_count(spec.map)) {
    return formatted("the map has {}, but -n asks for {}; drop -n", counted(task_count(spec.map), "task"),
                     spec.tasks);
  }
  if (length(nodes) < spec.min_nodes || (spec.max_nodes > 0 && length(nodes) > spec.max_nodes)) {
    return formatted("the map has {}, but -N asks for {}; drop -N", counted(length(nodes), "node"),
                     spec.min_nodes);
  }
  if (!spec.rank0.empty() && !contains(spec.rank0, nodes[0])) {
    return formatted("the map has rank 0 on {}, but --rank0 means {}; drop one of them",
                     allocation.nodes[nodes[0]].name, allocation.host_list(spec.rank0));
  }
  for (const NodeIndex node : spec.required) {
    if (contains(nodes, node)) continue;
    return formatted("the map does not use {}, but -w asks for it; drop -w", allocation.nodes[node].name);
  }
  return std::nullopt;
}

std::string explain_misfit(const PlacementSpec& spec, const Demand& demand, const Offers& offers,
                           const Allocation& allocation, const std::string& whose) {
  const auto named = spec.named_nodes();
  for (const NodeIndex node : named) {
    if (!contains(spec.excluded, node)) continue;
    return formatted(
        "the step asks for {}, but -x, --relative or --constraint rules that node out; drop one of them",
        allocation.nodes[node].name);
  }
  if (spec.map.empty() && length(named) > spec.node_limit()) {
    return formatted("-w and --rank0 name {}, which is more nodes than -N or -n allows; name fewer",
                     allocation.host_list(named));
  }

  const std::string task = describe_task(demand);
  const std::string detail = task.empty() ? "" : " (" + task + ")";
  for (const Run& share : shares(spec.map)) {
    if (offers[share.node].room >= share.tasks) continue;
    const Node& node = allocation.nodes[share.node];
    return formatted(
        "the map puts {}{} on {}, where {} has room for {} ({}); use a map that fits, or give it more",
        counted(share.tasks, "task"), detail, node.name, whose, offers[share.node].room, describe_size(node));
  }
  const Node& largest =
      *std::max_element(allocation.nodes.begin(), allocation.nodes.end(),
                        [](const Node& a, const Node& b) { return a.resources.cpus < b.resources.cpus; });
  return formatted(
      "cannot place {}{}{}: {} has room for {} ({}{} has {}); ask for less, or give it more",
      counted(spec.tasks, "task"), detail, describe_nodes(spec, allocation), whose,
      describe_room(offers, allocation),
      spec.excluded.empty() ? "" : "the step rules out " + allocation.host_list(spec.excluded) + "; ",
      largest.name, describe_size(largest));
}

}  // namespace steplace
