#include "spank/srun/part.hpp"

#include <unistd.h>

#include <cstdio>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/stall.hpp"
#include "common/ledger/ancestry.hpp"
#include "common/ledger/layout.hpp"
#include "common/ledger/prune.hpp"
#include "common/queue/life_cycle.hpp"
#include "common/slurm/leaked_step.hpp"
#include "common/slurm/srun_options.hpp"
#include "spank/spank.hpp"
#include "spank/srun/read_flags.hpp"

namespace steplace {
namespace {

/// For a ledger that cannot be written: a holder may have gone without being able to say so.
bool has_held_nodes(const std::string& folder) {
  const auto state = access(journal_path(folder).c_str(), F_OK) == 0 ? Journal::read(folder) : std::nullopt;
  if (!state || !state->has_exclusive_step()) return false;
  const Roll roll(folder);
  return any_of(state->steps, [&](const auto& entry) {
    const Step& step = entry.second;
    return step.request.exclusive && !step.waits() && roll.presence_of(step) != Roll::Presence::gone;
  });
}

void remove_unlaunched(std::uint32_t job, int id) {
  for (const auto& live : controller::live_steps(job)) {
    if (live.id == id) controller::remove_step(job, live);
  }
}

}  // namespace

Part::Part(const Settings& settings, Lookout& lookout, const Restart& restart, Options options,
           Component component)
    : settings_(&settings),
      lookout_(&lookout),
      restart_(&restart),
      options_(std::move(options)),
      component_(component) {}

void Part::add_options(const Options& more) {
  options_.track = options_.track || more.any();
  options_.show_map = options_.show_map || more.show_map;
  options_.report_bindings = options_.report_bindings || more.report_bindings;
  options_.confine = options_.confine || more.confine;
}

bool Part::find_ledger(bool may_start) {
  if (ledger_) return true;
  const bool starts = may_start && (options_.any() || settings_->track_all);
  if (options_.any()) {
    shelf_ = usual_shelf(*settings_);
    const StallWatch watch(Stall::Cause::files, shelf_);
    shelf_ = own_shelf(*settings_, shelf_, true);
  } else {
    const auto sighting = lookout_->look(*settings_, *job_);
    if (!sighting || !(sighting->has_ledger || starts)) return false;
    shelf_ = sighting->shelf;
  }
  ledger_.emplace(*settings_, shelf_, *job_, starts);
  return true;
}

/// A fault in the ledger stops a plain step only if that step could end up on a held node.
template <typename Work>
void Part::sparing_plain_steps(const Work& work) {
  try {
    if (takes_part_) work();
  } catch (const LedgerFault&) {
    takes_part_ = false;
    if (options_.any() || has_held_nodes(ledger_->folder())) throw;
  }
}

void Part::queue_up(std::uint32_t job, const InheritedNodeCount& inherited) {
  job_ = job;
  hand_down_ancestry(job);
  if (!options_.any()) mark_.emplace(job);
  sparing_plain_steps([&] {
    // A step that we cannot steer takes its chance first.
    if (!component_.can_be_steered() && !restart_->after()) return;
    if (find_ledger(true)) wait_for_grant(inherited);
  });
}

void Part::wait_for_grant(const InheritedNodeCount& inherited) {
  const bool restarted = restart_->after().has_value();
  SrunFlags flags = read_flags(inherited);
  flags.demand.forced = restart_->is_forced();
  application_.emplace(options_, std::move(flags), shelf_, *job_, component_.can_be_steered(), restarted);
  if (options_.dry_run) {
    for (const auto& line : dry_run(*ledger_, *application_)) std::puts(line.c_str());
    return;
  }

  // Rather now than after its wait.
  if (srun::is_set("async") && Journal::read(ledger_->folder()).value_or(State{}).opted_in) refuse_async();
  auto grant = Waiter(*ledger_, *application_).wait(patience(), srun::is_set("quiet"));
  if (!grant) return ledger_.reset();
  if (grant->job_opted_in) refuse_async();
  const Progress& progress = grant->step.progress;
  has_queued_ = restarted || progress.granted > progress.arrived;
  if (grant->step.request.picker == Picker::queue) {
    steering_.emplace(*application_, *grant, settings_->node_half);
    steering_->before_creation();
  }
  if (grant->job_opted_in && !component_.has_next) watch_creation(*grant);
}

void Part::watch_creation(const Grant& grant) {
  const bool overlaps = steering_ ? steering_->overlaps() : grant.step.overlaps();
  const bool speaks = !(steering_ && overlaps) && !grant.has_said_why && !srun::is_set("quiet");
  PendingWatch::Force force;
  // Slurm may have created the other components by then.
  if (!overlaps && !restart_->is_forced() && !component_.is_one_of_several()) {
    force = [this](const std::string& cause) {
      keep_place();
      announce_restart("the step", cause);
      restart_->forced(job_.value());
    };
  }
  const Micros delay = std::max(kQuietWait / 2, grant.step.progress.arrived + kQuietWait - now());
  pending_.emplace(*ledger_, nodes_of(grant.map), delay, speaks, std::move(force));
}

void Part::keep_place() {
  ledger_->update([&](Changes& changes) {
    if (const Step* mine = ledger_->own_step(changes.state())) send_back(changes, *mine);
  });
}

std::optional<Landing> Part::land(std::uint32_t job, int id, int tasks) {
  if (pending_) {
    const StallWatch watch(Stall::Cause::files, ledger_->folder());
    pending_.reset();
  }
  job_ = job;
  std::optional<Landing> landing;
  try {
    sparing_plain_steps([&] {
      if (find_ledger(true)) landing = enter_created_step(id, tasks);
    });
  } catch (const LedgerFault&) {
    // It will never be launched, and no ledger can tell anyone of that.
    remove_unlaunched(job, id);
    throw;
  }
  mark_.reset();
  return landing;
}

std::optional<Landing> Part::enter_created_step(int id, int tasks) {
  if (!application_) application_.emplace(options_, read_flags({}), shelf_, *job_, false, false);
  const bool is_known = steering_ && steering_->grant().map.size() == 1 && !component_.is_one_of_several();
  const NamedMap map = is_known ? NamedMap{{steering_->grant().map[0].node, tasks}}
                                : ask_for_map(*job_, id, component_.is_one_of_several() && !component_.job);
  if (steering_) steering_->check_layout(map);

  auto landing = steplace::land(*ledger_, *application_, id, map);
  if (!landing) {
    ledger_.reset();
  } else if (landing->conflict.empty()) {
    if (steering_) steering_->before_launch(landing->orders, !component_.is_one_of_several());
    if (options_.exclusive || options_.shares_with_any) keeper_.emplace(*ledger_, *application_);
  }
  return landing;
}

bool Part::give_way(int id) {
  keeper_.reset();
  if (!job_) return true;
  remove_unlaunched(*job_, id);
  // A step manager keeps it.
  const bool is_removed =
      !any_of(controller::live_steps(*job_), [&](const auto& live) { return live.id == id; });
  if (ledger_ && takes_part_) keep_place();
  return is_removed;
}

std::string Part::leave(Departure departure) {
  if (!takes_part_ || !job_ || (!ledger_ && (options_.any() || !find_ledger(false)))) return "";
  const StallWatch watch(Stall::Cause::files, ledger_->folder());
  pending_.reset();
  keeper_.reset();
  ledger_->stop_starting();
  departure.failed_to_create = departure.failed_to_create && steering_;
  departure.has_queued = has_queued_;
  departure.command = command_hash();
  departure.is_patient = !patience();
  try {
    std::string cause = depart(*ledger_, departure);
    if (ledger_->is_new()) prune(shelf_, settings_->keep_days);
    return cause;
  } catch (const LedgerFault&) {
    if (options_.any()) throw;
    return "";
  }
}

}  // namespace steplace
