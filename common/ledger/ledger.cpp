#include "common/ledger/ledger.hpp"

#include <unistd.h>

#include <cstdio>
#include <set>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/nfs_cache.hpp"
#include "common/base/stall.hpp"
#include "common/base/text.hpp"
#include "common/ledger/ancestry.hpp"
#include "common/ledger/history.hpp"
#include "common/ledger/layout.hpp"
#include "common/ledger/patrol.hpp"
#include "common/ledger/takeover.hpp"
#include "common/queue/life_cycle.hpp"
#include "common/queue/scheduler.hpp"
#include "common/slurm/controller.hpp"
#include "common/slurm/host_list.hpp"

namespace steplace {
namespace {

/// Past this, patrols are spaced out, or they would take a whole core.
constexpr Micros kSlowPatrol = 250 * kMillisecond;

/// The batch script or task above this srun, or else its session, and what they were told of the job.
std::string this_context(std::uint32_t job) {
  // Outside the job, nothing tells one run of it from the next.
  if (environment("SLURM_JOB_ID") != std::to_string(job) && !environment("SLURM_HET_SIZE")) return "";
  const Process leader =
      local_process(parse_int(environment("SLURM_TASK_PID").value_or("")).value_or(getsid(0)));
  std::string facts = formatted("{} {} {}", leader.host, leader.pid, leader.started);
  for (const char* name :
       {"SLURM_RESTART_COUNT", "SLURM_JOB_START_TIME", "SLURM_JOB_NODELIST", "SLURM_JOB_CPUS_PER_NODE"}) {
    facts += " " + environment(name).value_or("");
  }
  return formatted("{:x}", std::hash<std::string>()(facts));
}

/// A job that has grown needs a new ledger too, as the journal's header has the nodes.
bool is_same_job(const controller::Job& job, const Allocation& allocation) {
  std::set<std::string_view> known;
  for (const Node& node : allocation.nodes) known.insert(node.name);
  return job.run.same_run(allocation) &&
         all_of(expand_hosts(job.nodes), [&](const std::string& name) { return known.contains(name); });
}

std::vector<std::string> newly_lost(const controller::Job& job, const Allocation& allocation) {
  const auto names = expand_hosts(job.nodes);
  const std::set<std::string_view> kept(names.begin(), names.end());
  std::vector<std::string> lost;
  for (const Node& node : allocation.nodes) {
    if (!node.lost && !kept.empty() && !kept.contains(node.name)) lost.push_back(node.name);
  }
  return lost;
}

}  // namespace

Ledger::Ledger(const Settings& settings, std::string shelf, std::uint32_t job, bool starts)
    : shelf_(std::move(shelf)),
      folder_(ledger_folder(shelf_, job)),
      job_(job),
      starts_(starts),
      self_(this_process()),
      is_nested_(marked_step(job).has_value()),
      context_(is_nested_ ? "" : this_context(job)) {
  policy_.backfill = settings.backfill;
  policy_.name_wait = settings.name_wait_seconds * kSecond;
  policy_.recall = [shelf = shelf_](const Allocation& allocation, const Link& link) {
    return recall(shelf, allocation, link);
  };
  policy_.recall_since_failure = [folder = folder_](const Allocation& allocation, const std::string& name) {
    return ended_since_failure(folder, allocation, name);
  };
}

bool Ledger::open() {
  if (journal_) return true;
  roll_.reset();
  // A step that has our marker is in this ledger, so this is the same run of the job.
  is_current_ = is_nested_;
  try {
    journal_ = Journal::open(folder_, starts_ ? Journal::Access::create : Journal::Access::write);
  } catch (const Error& error) {
    fail("{}; make that folder writable, or ask your administrator to set state_dir in plugstack.conf",
         error.what());
  }
  try {
    if (journal_) journal_->require_shared_locks();
  } catch (const Error&) {
    journal_.reset();
    throw;
  }
  return journal_.has_value();
}

bool Ledger::update(const Change& change, const Change& react) {
  bool in_callback = false;
  const auto watched = [&](const Change& callback) -> Change {
    return [&](Changes& changes) {
      in_callback = true;
      if (callback) callback(changes);
      in_callback = false;
    };
  };
  const StallWatch watch(Stall::Cause::files, folder_);
  try {
    while (open()) {
      if (try_update(watched(change), watched(react)) == Outcome::saved) return true;
      journal_.reset();
    }
    return false;
  } catch (const Error& error) {
    if (in_callback) throw;
    throw LedgerFault(error.what());
  }
}

Ledger::Outcome Ledger::try_update(const Change& change, const Change& react) {
  std::optional<std::vector<Entry>> entries;
  {
    const Turn turn = journal_->lock();
    if (!journal_->is_in_place()) return Outcome::moved;
    try {
      entries = save(change, react);
    } catch (const DamagedSnapshot&) {
      journal_->drop_snapshot();
      entries = save(change, react);
    }
  }
  if (!entries) return Outcome::moved;
  for (const auto& [event, step] : *entries) {
    const Owner& owner = step.request.owner;
    const bool is_news = event == Event::granted || (event == Event::ended && !step.progress.refusal.empty());
    if (is_news && owner.process.host == self_.host && !owner.process.is(self_)) {
      doorbell_.ring(owner.doorbell);
    }
  }
  return Outcome::saved;
}

std::optional<std::vector<Entry>> Ledger::save(const Change& change, const Change& react) {
  State state = journal_->load();
  Changes changes(state, now());
  if (!square_with_job(changes)) return std::nullopt;
  if (state.allocation.nodes.empty()) Roll::discard(folder_);
  if (!roll_ || !roll_->is_in_place()) roll_.emplace(folder_);

  if (state.allocation.nodes.empty()) start(changes, state);
  const Ticket last_saved = state.last_ticket;
  try {
    change(changes);
    schedule_for_the_living(changes);
    react(changes);
    journal_->append(state, changes.entries());
  } catch (...) {
    roll_->give_up_ticket_above(last_saved);
    throw;
  }
  return changes.entries();
}

void Ledger::start(Changes& changes, State& state) {
  const StallWatch watch(Stall::Cause::controller, "");
  try {
    state.allocation = controller::load_allocation(job_);
    take_over_steps(changes);
  } catch (const Error&) {
    for (const auto& path : {journal_path(folder_), roll_path(folder_), nodes_folder(folder_), folder_}) {
      std::remove(path.c_str());
    }
    throw;
  }
  // This much stays even if the first step is refused: plain steps may have seen the ledger already.
  journal_->append(state, changes.entries());
  changes = Changes(state, now());
  is_new_ = is_current_ = true;
}

bool Ledger::check_job() {
  checked_job_ = controller::find_job(job_);
  if (checked_job_ && !checked_job_->running) checked_job_.reset();
  return checked_job_.has_value();
}

bool Ledger::square_with_job(Changes& changes) {
  const State& state = changes.state();
  const Allocation& allocation = state.allocation;
  auto job = std::exchange(checked_job_, std::nullopt);
  if (allocation.nodes.empty() || (!job && (is_current_ || contains(state.contexts, context_)))) return true;
  // An answer from before the lock was taken may be older than the ledger.
  if (!job || !is_same_job(*job, allocation)) {
    const StallWatch watch(Stall::Cause::controller, "");
    if (!check_job()) fail("job {} is not running; squeue --me lists your jobs", job_);
    job = std::exchange(checked_job_, std::nullopt);
  }
  is_current_ = is_same_job(job.value(), allocation);
  if (is_current_) {
    changes.lose_nodes(newly_lost(job.value(), allocation));
    return true;
  }
  // Another host may have set it aside already.
  refresh_way_to(folder_);
  if (!journal_->is_in_place()) return false;
  std::string retired = retired_folder(shelf_, allocation);
  if (job.value().run.same_run(allocation)) retired += formatted("+{}", changes.time());
  if (std::rename(folder_.c_str(), retired.c_str()) != 0) {
    fail("cannot set aside {}, which is from an earlier run of the job: {}; delete it", folder_,
         errno_text());
  }
  return false;
}

/// A grant to a waiter that has died passes to the next at once, without waiting for a patrol.
void Ledger::schedule_for_the_living(Changes& changes) {
  for (std::size_t checked = changes.entries().size();;) {
    schedule(changes, policy_);
    bool all_alive = true;
    for (; checked < changes.entries().size(); ++checked) {
      if (changes.entries()[checked].event != Event::granted) continue;
      const Step* step = changes.state().find(changes.entries()[checked].step.ticket);
      if (step == nullptr || roll_->presence_of(*step) != Roll::Presence::gone) continue;
      end(changes, *step, kUnknown);
      all_alive = false;
    }
    if (all_alive) return;
  }
}

Ticket Ledger::enter(Changes& changes, Request request, std::vector<Link> links) {
  request.owner = {self_, true, doorbell_.name()};
  request.context = context_;
  const Ticket ticket = arrive(changes, std::move(request), std::move(links));
  roll_->sign_in(ticket);
  return ticket;
}

bool Ledger::has_news_of(Ticket ticket) {
  const StallWatch watch(Stall::Cause::files, folder_);
  return !journal_ || journal_->has_news_of(ticket);
}

bool Ledger::is_intact() const {
  const StallWatch watch(Stall::Cause::files, folder_);
  try {
    return journal_ && journal_->is_intact();
  } catch (const Error&) {
    return false;
  }
}

bool Ledger::patrol_if_due() {
  const StallWatch watch(Stall::Cause::files, folder_);
  const auto kind = roll_ ? roll_->take_patrol() : Roll::Patrol::none;
  if (kind == Roll::Patrol::none) return false;
  const Micros began = now();
  patrol(kind == Roll::Patrol::thorough);
  if (roll_ && now() - began > kSlowPatrol) roll_->postpone_patrol(4 * kSlowPatrol);
  return true;
}

void Ledger::patrol(bool thorough) {
  // To test thousands of locks takes a while, so a first round is made without the ledger's.
  std::optional<std::vector<Ticket>> doubtful;
  try {
    if (roll_ && is_intact()) doubtful = find_doubtful(Journal::read(folder_).value_or(State{}), *roll_);
  } catch (const Error& error) {
    throw LedgerFault(error.what());
  }
  if (doubtful && doubtful->empty()) return;
  std::vector<Suspect> suspects;
  update([&](Changes& changes) { suspects = call_roll(changes, *roll_, doubtful); });
  if (suspects.empty()) return;
  for (Suspect& suspect : suspects) suspect.asks_again = thorough;
  try {
    const StallWatch watch(Stall::Cause::controller, "");
    investigate(suspects, job_, true);
  } catch (const Error&) {
    roll_->postpone_patrol(kSecond);  // The controller is away. Until it is back, the nodes stay held.
    return;
  }
  update([&](Changes& changes) { pass_verdicts(changes, suspects); });
}

}  // namespace steplace
