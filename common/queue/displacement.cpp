#include "common/queue/displacement.hpp"

#include "common/base/lists.hpp"
#include "common/queue/floor.hpp"
#include "common/queue/life_cycle.hpp"

namespace steplace {
namespace {

bool is_counted_by_slurm(const Step& step) {
  return step.progress.id != kUnknown && !step.request.exclusive && !step.overlaps();
}

bool may_pend_in_slurm(const Step& step) {
  return step.progress.id == kUnknown && !step.progress.map.empty() && !step.request.exclusive &&
         !step.overlaps();
}

bool is_placed_by_slurm(const Entry& entry) {
  return entry.event == Event::started && entry.step.request.picker != Picker::queue;
}

}  // namespace

void requeue_displaced_steps(Changes& changes) {
  const State& state = changes.state();
  if (!any_of(changes.entries(), is_placed_by_slurm)) return;
  std::optional<Floor> floor;
  std::vector<Ticket> displaced;
  for (const auto& [ticket, step] : state.steps) {
    if (!may_pend_in_slurm(step)) continue;
    if (!floor) floor.emplace(state, changes.time());
    if (!floor->holds(step, step.progress.map, is_counted_by_slurm)) displaced.push_back(ticket);
  }
  for (const Ticket ticket : displaced) displace(changes, *state.find(ticket));
}

}  // namespace steplace
