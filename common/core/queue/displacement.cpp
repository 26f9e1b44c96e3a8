#include "common/core/queue/displacement.hpp"

#include "common/base/lists.hpp"
#include "common/core/queue/life_cycle.hpp"
#include "common/core/queue/node_occupancy.hpp"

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
  const NodeOccupancy occupancy(state, changes.time());
  std::vector<Ticket> displaced;
  for (const Step* step : state.index.uncreated) {
    if (may_pend_in_slurm(*step) && !occupancy.holds(*step, step->progress.map, is_counted_by_slurm)) {
      displaced.push_back(step->ticket);
    }
  }
  for (const Ticket ticket : displaced) displace(changes, *state.find(ticket));
}

}  // namespace steplace
