#include "spank/srun/departure.hpp"

#include <chrono>
#include <thread>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/stall.hpp"
#include "common/gate/pass.hpp"
#include "common/ledger/patrol.hpp"
#include "common/ledger/takeover.hpp"
#include "common/queue/life_cycle.hpp"
#include "spank/srun/interruption.hpp"

namespace steplace {
namespace {

/// libslurm tries again for a while, so an answer that takes this long is from a controller that was away.
constexpr Micros kSlowAnswer = kSecond;

/// What the controller says after a failure.
struct Inquest {
  /// Nothing if it did not answer.
  std::optional<bool> step_lives_on;
  bool job_runs = false;
  /// Whether the step could not be created because the controller was away, and it is back.
  bool controller_is_back = false;
  std::vector<controller::LiveStep> live_steps;
};

/// The controller hears of an ordinary end within moments of srun. Only then is it worth asking the nodes.
bool outlives_srun(const Step& step, std::uint32_t job) {
  using std::chrono::milliseconds;
  std::vector<Suspect> suspect{{step}};
  for (milliseconds pause(4); suspect[0].exists && pause <= milliseconds(256); pause *= 4) {
    std::this_thread::sleep_for(pause);
    investigate(suspect, job, pause == milliseconds(256));
  }
  return suspect[0].exists;
}

/// The step keeps its nodes meanwhile, or the whole queue would fail, one step after another.
void await_controller(Inquest& inquest, Ledger& ledger, const std::vector<std::string>& nodes,
                      const Departure& departure) {
  bool was_away = false;
  for (Micros pause = 50 * kMillisecond; InterruptibleWait::signal() == 0;
       pause = std::min(pause * 2, kSecond)) {
    const Micros asked = now();
    try {
      inquest.job_runs = ledger.check_job();
      was_away = was_away || now() - asked > kSlowAnswer;
      if (!inquest.job_runs || controller::has_heard_from(nodes)) {
        inquest.controller_is_back = inquest.job_runs && was_away;
        return;
      }
    } catch (const Error&) {
      if (!departure.has_queued) throw;  // It would have failed without us too.
    }
    was_away = true;
    std::this_thread::sleep_for(std::chrono::microseconds(pause));
  }
}

Inquest hold_inquest(Ledger& ledger, const Step& step, std::uint32_t job,
                     const std::vector<std::string>& nodes, const Departure& departure) {
  const StallWatch watch(Stall::Cause::controller, "");
  const Micros asked = now();
  Inquest inquest;
  try {
    if (departure.failed_to_create && departure.is_patient) {
      await_controller(inquest, ledger, nodes, departure);
    } else {
      inquest.job_runs = ledger.check_job();
    }
    inquest.step_lives_on = outlives_srun(step, job);
    // The gate may have cancelled it for a step that the ledger has never heard of, as it would the next one.
    if (step.request.exclusive && step.progress.started != 0 && asked - step.progress.started >= kGateWait) {
      inquest.live_steps = controller::live_steps(job);
    }
  } catch (const Error&) {
    inquest.controller_is_back = false;
  }
  return inquest;
}

std::vector<NodeIndex> lost_nodes_of(const State& state, const Step& step) {
  auto nodes = nodes_of(step.progress.map);
  std::erase_if(nodes, [&](NodeIndex node) { return !state.allocation.nodes[node].lost; });
  return nodes;
}

/// Has the next update know of any node that the job has lost.
void look_for_lost_nodes(Ledger& ledger) {
  const StallWatch watch(Stall::Cause::controller, "");
  try {
    ledger.check_job();
  } catch (const Error&) {
    return;  // Only the controller tells srun of a node's failure, and it is away.
  }
}

std::string cause_to_start_over(const State& state, const Step& step, const Departure& departure,
                                const Inquest& inquest) {
  if (!departure.failed_to_create || inquest.step_lives_on == true) return "";
  const auto nodes = lost_nodes_of(state, step);
  if (!nodes.empty()) return "the job has lost " + state.allocation.host_list(nodes);
  return inquest.controller_is_back ? "the controller was away" : "";
}

/// A step that another srun has entered for us lacks it.
void record_command(Changes& changes, const Step& step, const std::string& command) {
  if (!step.request.command.empty() || step.progress.id == kUnknown) return;
  Request request = step.request;
  request.command = command;
  arrive(changes, std::move(request));
}

}  // namespace

std::string depart(Ledger& ledger, const Departure& departure) {
  const int status = departure.exit_status;
  std::optional<Step> in_doubt;
  std::uint32_t job = 0;
  std::vector<std::string> nodes;
  const bool doubts_success = status == 0 && departure.job_goes_on && departure.may_have_lost_tasks;
  if (doubts_success) look_for_lost_nodes(ledger);
  ledger.update([&](Changes& changes) {
    const Step* mine = ledger.own_step(changes.state());
    if (mine == nullptr) return;
    record_command(changes, *mine, departure.command);
    const bool may_exist = mine->progress.phase == Phase::starting || mine->progress.phase == Phase::running;
    if (departure.job_goes_on && status != 0 && may_exist) {
      in_doubt = *mine;
      job = changes.state().allocation.job;
      nodes = changes.state().allocation.names(nodes_of(mine->progress.map));
    } else {
      const bool lost_tasks = doubts_success && !lost_nodes_of(changes.state(), *mine).empty();
      end(changes, *mine, lost_tasks ? kUnknown : status);
    }
  });
  if (!in_doubt) return "";

  const Inquest inquest = hold_inquest(ledger, *in_doubt, job, nodes, departure);
  std::string cause;
  const bool has_ledger = ledger.update([&](Changes& changes) {
    const Step* mine = ledger.own_step(changes.state());
    if (mine == nullptr) return;
    adopt_strangers(changes, inquest.live_steps, ledger.policy());
    cause = cause_to_start_over(changes.state(), *mine, departure, inquest);
    if (!cause.empty()) {
      send_back(changes, *mine);
    } else if (!inquest.step_lives_on) {
      abandon(changes, *mine, status);
    } else if (*inquest.step_lives_on) {
      orphan(changes, *mine, status);
    } else {
      end(changes, *mine, status);
    }
  });
  return !has_ledger && departure.failed_to_create && inquest.job_runs ? "the job's nodes have changed"
                                                                       : cause;
}

}  // namespace steplace
