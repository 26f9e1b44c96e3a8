#include "coordinator/slurm/reconciler.hpp"

#include <set>

#include "common/base/lists.hpp"
#include "common/core/queue/life_cycle.hpp"
#include "common/slurm/leaked_step.hpp"

namespace steplace {
namespace {

using Presence = SrunTable::Presence;

/// How often the controller is asked about orphans that nobody waits for, and their nodes about any.
constexpr Micros kSlowPeriod = 10 * kSecond;
/// After the queue has stood still for this long, and ever more rarely then, all running sruns are poked.
constexpr Micros kStandstill = kSecond;
constexpr Micros kStandstillForEach = 10 * kMillisecond;
constexpr Micros kRarestPoke = 10 * kMinute;

}  // namespace

bool exists_in_slurm(std::uint32_t job, const Step& step, const std::vector<controller::LiveStep>& live,
                     bool removes_leaks) {
  const int id = step.progress.id;
  bool exists = false;
  for (const auto& part : live) {
    if (id == kUnknown ? !part.srun.is(step.request.owner.process) : part.id != id) continue;
    if (removes_leaks && controller::is_leaked(job, part)) {
      controller::remove_step(job, part);
    } else {
      exists = true;
    }
  }
  return exists;
}

Reconciler::Reconciler(EventLoop& loop, JobQueue& queue, SrunTable& sruns)
    : loop_(&loop), queue_(&queue), sruns_(&sruns), timer_(loop, [this] { tick(); }) {}

void Reconciler::take_note() {
  last_change_ = steady_now();
  next_poke_of_all_ = last_change_ + kStandstill + length(queue_->state().index.by_id) * kStandstillForEach;
  if (sruns_->has_doubts() || queue_->state().has_waiters()) timer_.ring_within(kTick);
}

void Reconciler::tick() {
  sruns_->tick();
  auto suspects = find_suspects();
  const bool has_waiters = queue_->state().has_waiters();
  const bool is_due = has_waiters || steady_now() - last_investigation_ >= kSlowPeriod ||
                      any_of(suspects, [](const Suspect& suspect) { return suspect.is_newly_missed(); });
  if (is_due && !is_investigating_ && !suspects.empty()) investigate(std::move(suspects));

  if (has_waiters) poke_those_in_the_way();
  if (sruns_->has_doubts()) timer_.ring_within(has_waiters || sruns_->is_counting() ? kTick : kSlowPeriod);
}

/// An srun that is stopped before its step is created must lose its nodes. One that is stopped later keeps
/// them until Slurm ends the step, which is rare, and which nothing would tell us.
void Reconciler::poke_those_in_the_way() {
  const State& state = queue_->state();
  for (const Step* step : state.index.uncreated) {
    if (step->progress.map.empty()) continue;
    sruns_->poke(step->ticket);
    timer_.ring_within(kTick);
  }
  const Micros time = steady_now();
  if (time >= next_poke_of_all_) {
    for (const auto& [id, step] : state.index.by_id) sruns_->poke(step->ticket);
    next_poke_of_all_ = time + std::min(time - last_change_, kRarestPoke);
  }
  timer_.ring_within(next_poke_of_all_ - time);
}

std::vector<Reconciler::Suspect> Reconciler::find_suspects() {
  std::vector<Suspect> suspects;
  for (const Ticket ticket : sruns_->doubtful()) {
    const Step* step = queue_->state().find(ticket);
    if (step == nullptr) continue;  // refused along with an earlier one
    const Presence presence = sruns_->presence_of(*step);
    const Phase phase = step->progress.phase;
    if (presence == Presence::here || presence == Presence::away) continue;
    if (phase != Phase::waiting && phase != Phase::granted) {
      suspects.push_back({*step, presence});
    } else if (presence != Presence::stopped) {
      queue_->update([&](Changes& changes) { end(changes, *step, kUnknown); });
    } else {
      sruns_->excuse(ticket);
      if (phase == Phase::granted) queue_->update([&](Changes& changes) { lapse(changes, *step); });
    }
  }
  return suspects;
}

void Reconciler::check(std::function<void()> then) {
  auto suspects = find_suspects();
  if (suspects.empty()) return then();
  askers_.push_back(std::move(then));
  if (!is_investigating_) investigate(std::move(suspects));
}

void Reconciler::investigate(std::vector<Suspect> suspects) {
  is_investigating_ = true;
  last_investigation_ = steady_now();
  // A node may have been away when it was last asked.
  const bool asks_again = last_investigation_ - last_look_at_nodes_ >= kSlowPeriod;
  if (asks_again) last_look_at_nodes_ = last_investigation_;
  for (Suspect& suspect : suspects) {
    // An srun that has never connected cannot be missed.
    const bool is_overdue = suspect.srun == Presence::unknown &&
                            sruns_->absence_of(suspect.step.ticket) > controller::kLongestLaunch;
    // The nodes are asked when the srun is first missed. Tasks that run then were launched.
    suspect.may_be_leaked = suspect.is_newly_missed() ||
                            (asks_again && (is_overdue || suspect.step.progress.phase == Phase::orphaned));
  }
  loop_->in_background(
      [job = queue_->state().allocation.job, suspects = std::move(suspects)] {
        const auto live = controller::live_steps(job);
        auto judged = suspects;
        for (Suspect& suspect : judged)
          suspect.exists = exists_in_slurm(job, suspect.step, live, suspect.may_be_leaked);
        return judged;
      },
      [this, askers = std::exchange(askers_, {})](const Attempt<std::vector<Suspect>>& attempt) {
        is_investigating_ = false;
        // While the controller is away, the nodes stay held.
        if (attempt) pass_verdicts(*attempt);
        for (const auto& then : askers) then();
        if (askers_.empty()) return;
        check([later = std::exchange(askers_, {})] {
          for (const auto& then : later) then();
        });
      });
}

void Reconciler::pass_verdicts(const std::vector<Suspect>& suspects) {
  queue_->update([&](Changes& changes) {
    for (const Suspect& suspect : suspects) {
      const Step* step = changes.state().find(suspect.step.ticket);
      // Its srun may have spoken since.
      if (step == nullptr || *step != suspect.step || sruns_->presence_of(*step) == Presence::here) continue;
      if (!suspect.exists && suspect.srun == Presence::stopped && step->progress.id == kUnknown) {
        lapse(changes, *step);
      } else if (!suspect.exists) {
        end(changes, *step, step->progress.exit_status);
      } else if (suspect.is_newly_missed()) {
        orphan(changes, *step, step->progress.exit_status);
      }
    }
  });
}

/// Slurm may create a step whose srun has been killed, and has been given up by the queue, while it asked.
bool Reconciler::may_be_leaked_stray(const controller::LiveStep& live) {
  const State& state = queue_->state();
  if (state.find_by_id(live.id) != nullptr || state.find_by_owner({live.srun}) != nullptr) return false;
  if (live.srun.host == this_host()) return life_of(live.srun) == Life::gone;
  return steady_now() - strays_.try_emplace(live.id, steady_now()).first->second > controller::kLongestLaunch;
}

Reconciler::Obstacles Reconciler::find_obstacles(const std::vector<std::string>& nodes,
                                                 const std::vector<controller::LiveStep>& listing) {
  const std::set<std::string> wanted(nodes.begin(), nodes.end());
  const auto is_wanted = [&](const std::string& node) { return wanted.empty() || wanted.contains(node); };
  Obstacles obstacles;
  for (const auto& live : listing) {
    const Step* known = queue_->state().find_by_id(live.id);
    if (!any_of(live.nodes, is_wanted) || (known != nullptr ? known->overlaps() : live.demand.overlap))
      continue;
    if (may_be_leaked_stray(live)) {
      obstacles.strays.push_back(live);
    } else {
      obstacles.has_others = true;
    }
  }
  return obstacles;
}

void Reconciler::clear_the_way(const std::vector<std::string>& nodes, const std::function<void(bool)>& then) {
  const State& state = queue_->state();
  // Hundreds may be pending in a busy job, and they must not all ask the controller.
  const auto is_counted = [](const auto& entry) {
    return !entry.second.progress.map.empty() && !entry.second.overlaps();
  };
  if (nodes.empty() && any_of(state.steps, is_counted)) return then(false);

  const std::uint32_t job = state.allocation.job;
  const auto remove_strays = [=, this](const Attempt<std::vector<controller::LiveStep>>& listing) {
    if (!listing) return then(false);
    loop_->in_background(
        [job, obstacles = find_obstacles(nodes, *listing)] {
          bool is_clear = !obstacles.has_others;
          for (const auto& stray : obstacles.strays) {
            is_clear = !exists_in_slurm(job, {.progress = {.id = stray.id}}, {stray}, true) && is_clear;
          }
          const auto found = is_clear ? controller::find_job(job) : std::nullopt;
          return found && found->running && !found->suspended;
        },
        [then](const Attempt<bool>& is_clear) { then(is_clear.value_or(false)); });
  };
  loop_->in_background([job] { return controller::live_steps(job); }, remove_strays);
}

}  // namespace steplace
