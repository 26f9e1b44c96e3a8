#include "common/core/queue/deadlock.hpp"

#include <map>
#include <set>

#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/core/queue/explain.hpp"
#include "common/core/queue/life_cycle.hpp"
#include "common/core/queue/scheduler.hpp"

namespace steplace {
namespace {

/// Starts from all parents being stuck, and frees those whose children can all get through.
class Outlook {
 public:
  Outlook(const State& state, const NodeOccupancy& occupancy, const std::vector<const Step*>& children)
      : state_(&state), occupancy_(&occupancy) {
    for (const Step* child : children) {
      stuck_.insert(child->request.ancestors.begin(), child->request.ancestors.end());
    }
    for (std::size_t before = 0; before != stuck_.size();) {
      before = stuck_.size();
      known_.clear();
      victim_ = nullptr;
      std::set<Ticket> still_stuck;
      for (const Step* child : children) {
        if (can_start(*child)) continue;
        still_stuck.insert(child->request.ancestors.begin(), child->request.ancestors.end());
        victim_ = child;
      }
      stuck_ = still_stuck;
    }
  }

  [[nodiscard]] const Step* victim() const { return victim_; }

 private:
  bool can_start(const Step& step) {
    if (!step.waits()) return true;
    const auto [answer, is_new] = known_.try_emplace(step.ticket, true);
    if (is_new) answer->second = links_can_clear(step) && fits_beside_the_stuck(step);
    return answer->second;
  }

  bool links_can_clear(const Step& step) {
    for (const Link& link : step.progress.links) {
      for (const Ticket ticket : link.targets) {
        const Step* target = state_->find(ticket);
        if (target == nullptr || link.kind == LinkKind::share) continue;
        if (!can_start(*target) || (link.is_dependency() && stuck_.contains(ticket))) return false;
      }
    }
    return true;
  }

  [[nodiscard]] bool fits_beside_the_stuck(const Step& step) const {
    if (step.request.picker == Picker::slurm || step.lacks_map()) return true;
    // That it fits beside its ancestors was checked when it arrived.
    if (all_of(stuck_, [&](Ticket ticket) { return contains(step.request.ancestors, ticket); })) return true;
    const auto is_stuck = [&](const Step& other) { return stuck_.contains(other.ticket); };
    return place_in_lane(*occupancy_, step, occupancy_->offers(step, is_stuck), is_stuck).has_value();
  }

  const State* state_;
  const NodeOccupancy* occupancy_;
  std::set<Ticket> stuck_;
  std::map<Ticket, bool> known_;
  const Step* victim_ = nullptr;
};

}  // namespace

void break_deadlocks(Changes& changes) {
  const State& state = changes.state();
  for (;;) {
    std::vector<const Step*> children;
    for (const Step* step : state.index.other_waiters) {
      if (!step->request.ancestors.empty()) children.push_back(step);
    }
    if (children.empty()) return;
    const NodeOccupancy occupancy(state, changes.time());
    const Step* victim = Outlook(state, occupancy, children).victim();
    if (victim == nullptr) return;
    refuse(changes, *victim,
           formatted("deadlock: the step {}, and that in turn waits for a step that this srun runs inside; "
                     "start one of them from the job's script instead",
                     explain(state, occupancy, *victim).summary()));
  }
}

}  // namespace steplace
