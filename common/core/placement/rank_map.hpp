#pragma once

#include <string>
#include <vector>

#include "common/core/placement/allocation.hpp"

namespace steplace {

/// Some tasks on one node.
struct Run {
  NodeIndex node = 0;
  int tasks = 0;

  auto operator<=>(const Run&) const = default;
};

/// Which node each rank is on: runs of consecutive ranks, from rank 0. A node may have several.
using RankMap = std::vector<Run>;

/// A run of a map that comes from outside the allocation: a file, or an earlier job.
struct NamedRun {
  std::string node;
  int tasks = 0;

  bool operator==(const NamedRun&) const = default;
};
using NamedMap = std::vector<NamedRun>;

void append(RankMap& map, Run run);
void append_rank(NamedMap& map, const std::string& node);
int task_count(const RankMap& map);

/// Each node once, in rank order, with all of its tasks.
std::vector<Run> shares(const RankMap& map);
std::vector<NodeIndex> nodes_of(const RankMap& map);
std::vector<std::string> nodes_of(const NamedMap& map);

/// Numbers the tasks of `node_shares`: node after node if `plane` is 0, else `plane` ranks to each in turn.
RankMap deal(std::vector<Run> node_shares, int plane);

/// Slurm's MaxTasksPerNode can be no higher.
inline constexpr int kMostTasksPerNode = 65533;

/// `arbitrary` takes a host list with an entry for each rank, and a longer one is fatal to whoever parses it.
inline constexpr int kMostArbitraryRanks = 256 * 1024;

/// Whether Slurm's block or cyclic layout (`plane` 0 or 1) on the same nodes is sure to give this map.
bool is_slurm_layout(const RankMap& map, int plane);

NamedMap with_names(const RankMap& map, const Allocation& allocation);
/// Fails, naming `asked_by` and the node, if the allocation lacks one.
RankMap with_indexes(const NamedMap& map, const Allocation& allocation, const std::string& asked_by);

/// One line a node: "n3: ranks 0-1,4".
std::vector<std::string> describe(const RankMap& map, const Allocation& allocation);

/// The map as PMI's process mapping, from which MPICH learns which ranks share memory.
std::string pmi_process_mapping(const RankMap& map);

}  // namespace steplace
