#include "common/core/placement/rank_map.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

/// PMI cuts off a longer value.
constexpr std::size_t kLongestPmiValue = 1023;

/// The map with its nodes numbered from 0 in rank order.
RankMap renumbered(RankMap map) {
  std::unordered_map<NodeIndex, int> numbers;
  for (Run& run : map) run.node = numbers.try_emplace(run.node, length(numbers)).first->second;
  return map;
}

}  // namespace

void append(RankMap& map, Run run) {
  if (!map.empty() && map.back().node == run.node) {
    map.back().tasks += run.tasks;
  } else {
    map.push_back(run);
  }
}

void append_rank(NamedMap& map, const std::string& node) {
  if (map.empty() || map.back().node != node) map.push_back({node, 0});
  ++map.back().tasks;
}

int task_count(const RankMap& map) {
  int tasks = 0;
  for (const Run& run : map) tasks += run.tasks;
  return tasks;
}

std::vector<Run> shares(const RankMap& map) {
  if (map.size() < 2) return map;
  std::vector<Run> result;
  const RankMap numbered = renumbered(map);
  for (std::size_t at = 0; at < map.size(); ++at) {
    if (numbered[at].node == length(result)) result.push_back({map[at].node, 0});
    result[numbered[at].node].tasks += map[at].tasks;
  }
  return result;
}

std::vector<NodeIndex> nodes_of(const RankMap& map) {
  std::vector<NodeIndex> nodes;
  for (const Run& share : shares(map)) nodes.push_back(share.node);
  return nodes;
}

std::vector<std::string> nodes_of(const NamedMap& map) {
  std::vector<std::string> nodes;
  std::unordered_set<std::string_view> seen;
  for (const NamedRun& run : map) {
    if (seen.insert(run.node).second) nodes.push_back(run.node);
  }
  return nodes;
}

RankMap deal(std::vector<Run> node_shares, int plane) {
  if (plane == 0) return node_shares;
  RankMap map;
  while (!node_shares.empty()) {
    for (Run& share : node_shares) {
      const int tasks = std::min(plane, share.tasks);
      append(map, {share.node, tasks});
      share.tasks -= tasks;
    }
    std::erase_if(node_shares, [](const Run& share) { return share.tasks == 0; });
  }
  return map;
}

bool is_slurm_layout(const RankMap& map, int plane) {
  auto even = shares(map);
  if (even.size() == 1) return true;
  std::sort(even.begin(), even.end(), [](const Run& a, const Run& b) { return a.node < b.node; });
  const int tasks = task_count(map);
  for (int at = 0; at < length(even); ++at) {
    even[at].tasks = tasks / length(even) + (at < tasks % length(even) ? 1 : 0);
  }
  return plane <= 1 && deal(even, plane) == map;
}

NamedMap with_names(const RankMap& map, const Allocation& allocation) {
  NamedMap named;
  for (const Run& run : map) named.push_back({allocation.nodes.at(run.node).name, run.tasks});
  return named;
}

RankMap with_indexes(const NamedMap& map, const Allocation& allocation, const std::string& asked_by) {
  const NodeFinder finder(allocation);
  RankMap indexed;
  for (const NamedRun& run : map) {
    const auto found = finder.matches(run.node);
    if (found.size() != 1) {
      fail("{}: job {} has no node '{}', which the map needs; submit a job that has it, with -w", asked_by,
           allocation.job, run.node);
    }
    append(indexed, {found[0], run.tasks});
  }
  return indexed;
}

std::vector<std::string> describe(const RankMap& map, const Allocation& allocation) {
  std::unordered_map<NodeIndex, std::vector<std::string>> ranges;
  int rank = 0;
  for (const Run& run : map) {
    ranges[run.node].push_back(run.tasks == 1 ? std::to_string(rank)
                                              : formatted("{}-{}", rank, rank + run.tasks - 1));
    rank += run.tasks;
  }
  std::vector<std::string> lines;
  for (const Run& share : shares(map)) {
    lines.push_back(formatted("{}: rank{} {}", allocation.nodes.at(share.node).name,
                              share.tasks == 1 ? "" : "s", join(ranges[share.node], ",")));
  }
  return lines;
}

std::string pmi_process_mapping(const RankMap& map) {
  RankMap runs = renumbered(map);
  // A mapping repeats until the ranks run out, so a cyclic map needs only its first round.
  const std::size_t round = shares(map).size();
  if (std::equal(runs.begin() + static_cast<std::ptrdiff_t>(round), runs.end(), runs.begin())) {
    runs.resize(round);
  }

  std::string text = "(vector";
  for (int first = 0, end = 0; first < length(runs); first = end) {
    while (end < length(runs) && runs[end] == Run{runs[first].node + end - first, runs[first].tasks}) ++end;
    text += formatted(",({},{},{})", runs[first].node, end - first, runs[first].tasks);
  }
  text += ")";
  // Each rank on a node of its own is slow but safe; a mapping that is cut off or wrong hangs the program.
  return text.size() <= kLongestPmiValue ? text : formatted("(vector,(0,{},1))", task_count(map));
}

}  // namespace steplace
