#include "cli/commands/history/rows.hpp"

#include <algorithm>

#include "common/base/lists.hpp"

namespace steplace {

Rows assign_rows(const Allocation& allocation, const std::vector<Step>& steps, Micros until) {
  std::vector<std::pair<Micros, std::size_t>> starts;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    if (steps[at].progress.started != 0) starts.emplace_back(Times(steps[at], until).started, at);
  }
  std::sort(starts.begin(), starts.end());

  std::vector<std::vector<Micros>> free_from(allocation.nodes.size(), std::vector<Micros>(1));
  std::vector<std::vector<std::pair<NodeIndex, int>>> places(steps.size());
  for (const auto& [started, at] : starts) {
    const Micros ended = Times(steps[at], until).ended;
    for (const NodeIndex node : nodes_of(steps[at].progress.map)) {
      std::vector<Micros>& own = free_from[node];
      int row = 0;
      while (row < length(own) && own[row] > started) ++row;
      own.resize(std::max(length(own), row + 1));
      own[row] = ended;
      places[at].emplace_back(node, row);
    }
  }

  Rows rows{{0}, {}};
  for (const auto& own : free_from) rows.first_of_node.push_back(rows.first_of_node.back() + length(own));
  for (auto& own : places) {
    std::sort(own.begin(), own.end());
    auto& bands = rows.bands.emplace_back();
    for (const auto& [node, within] : own) {
      const int row = rows.first_of_node[node] + within;
      if (bands.empty() || bands.back().first + bands.back().count != row) bands.push_back({row, 0});
      ++bands.back().count;
    }
  }
  return rows;
}

}  // namespace steplace
