#include "common/binding/findings.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace steplace {

std::vector<Overlap> find_overlaps(const std::vector<PlacedTask>& tasks) {
  std::map<std::string, std::vector<const PlacedTask*>> by_mask;
  for (const PlacedTask& task : tasks) by_mask[task.record.cpus_allowed].push_back(&task);

  std::vector<Overlap> overlaps;
  for (auto& [mask, sharing] : by_mask) {
    std::stable_sort(sharing.begin(), sharing.end(),
                     [](const auto* a, const auto* b) { return a->from < b->from; });
    std::multiset<Micros> ends;
    std::size_t most = parse_id_list(mask).size();
    const PlacedTask* worst = nullptr;
    for (const PlacedTask* task : sharing) {
      ends.erase(ends.begin(), ends.upper_bound(task->from));
      ends.insert(task->until);
      if (ends.size() > most) std::tie(most, worst) = std::tuple(ends.size(), task);
    }
    if (worst == nullptr) continue;
    overlaps.push_back({mask, {}});
    for (const PlacedTask* task : sharing) {
      if (task->from <= worst->from && worst->from < task->until) {
        overlaps.back().tasks.push_back(task->record);
      }
    }
  }
  return overlaps;
}

}  // namespace steplace
