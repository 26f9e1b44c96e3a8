#pragma once

#include <algorithm>
#include <vector>

#include "common/base/lists.hpp"
#include "common/core/placement/rank_map.hpp"

namespace steplace {

/// How many nodes a step takes, and how its tasks are shared out.
enum class Rule {
  widest,     ///< as many nodes as it may have, evenly: plain srun, and spread
  available,  ///< as many of a range as are free, evenly: plain srun with -N MIN-MAX
  fewest,     ///< the fewest nodes that hold it, the smallest that will do, evenly
  pack,       ///< the fewest nodes, the largest first, each filled in turn
};

/// Where a step wants its tasks.
struct PlacementSpec {
  /// With a fixed map, 0 stands for as many as that has.
  int tasks = 1;
  int min_nodes = 1;
  /// 0 for no limit.
  int max_nodes = 0;
  Rule rule = Rule::widest;
  /// See `deal`.
  int plane = 0;
  /// So many tasks share a GPU, and are kept on one node where that can be done. 0 without --ntasks-per-gpu.
  int group = 0;
  /// GPUs that the step's nodes must have between them.
  int gpus = 0;
  std::vector<NodeIndex> required;
  std::vector<NodeIndex> excluded;
  /// Nodes to take first, in this order.
  std::vector<NodeIndex> order;
  /// Rank 0 goes to one of these.
  std::vector<NodeIndex> rank0;
  /// Rank 0's node gets only what fits nowhere else.
  bool rank0_alone = false;
  /// If not empty, exactly this map.
  RankMap map;

  /// Each node gets a task, so there are never more nodes than tasks.
  [[nodiscard]] int node_limit() const { return max_nodes > 0 ? std::min(max_nodes, tasks) : tasks; }

  void limit_nodes(int most) { max_nodes = max_nodes > 0 ? std::min(max_nodes, most) : most; }

  /// The nodes that it cannot do without.
  [[nodiscard]] std::vector<NodeIndex> named_nodes() const {
    auto nodes = map.empty() ? required : nodes_of(map);
    if (rank0.size() == 1) add_once(nodes, rank0[0]);
    return nodes;
  }

  auto operator<=>(const PlacementSpec&) const = default;
};

}  // namespace steplace
