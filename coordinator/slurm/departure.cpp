#include "coordinator/slurm/departure.hpp"

#include <chrono>
#include <thread>

#include "common/core/queue/life_cycle.hpp"
#include "coordinator/slurm/reconciler.hpp"

namespace steplace {
namespace {

/// The controller hears of an ordinary end within moments of srun. Only then is it worth asking the nodes.
bool outlives_srun(std::uint32_t job, const Step& step) {
  using std::chrono::milliseconds;
  constexpr milliseconds kLastPause(256);
  for (milliseconds pause(4); pause <= kLastPause; pause *= 4) {
    std::this_thread::sleep_for(pause);
    if (!exists_in_slurm(job, step, controller::live_steps(job), pause == kLastPause)) return false;
  }
  return true;
}

std::optional<std::string> cause_to_start_over(const State& state, const Step& step,
                                               const request::Leave& leave, bool was_controller_away) {
  if (!leave.failed_to_create) return std::nullopt;
  const auto nodes = lost_nodes_of(state, step);
  if (!nodes.empty()) return "the job has lost " + state.allocation.host_list(nodes);
  if (was_controller_away && leave.is_patient) return "the controller was away";
  return std::nullopt;
}

}  // namespace

bool is_in_doubt(const Step& step, const request::Leave& leave) {
  const bool may_exist = step.progress.phase == Phase::starting || step.progress.phase == Phase::running;
  return leave.is_called_off || (leave.job_goes_on && leave.exit_status != 0 && may_exist);
}

FailureReport ask_about_failure(std::uint32_t job, const Step& step, const std::vector<std::string>& nodes,
                                const request::Leave& leave, Micros time) {
  FailureReport report{controller::find_job(job)};
  const bool runs = report.job && report.job->running;
  report.is_starting_up =
      runs && leave.failed_to_create && leave.is_patient && !controller::has_heard_from(nodes);
  if (report.is_starting_up) return report;
  report.step_lives_on = outlives_srun(job, step);
  if (runs && step.request.exclusive && step.progress.started != 0 &&
      time - step.progress.started >= kGateWait) {
    report.steps = describe_steps(job, controller::live_steps(job));
  }
  return report;
}

answer::Done settle_failure(Changes& changes, const Step& step, const request::Leave& leave,
                            const FailureReport* report, bool was_controller_away) {
  const bool is_gone = report && !report->step_lives_on;
  const bool job_runs = report && report->job && report->job->running;
  const auto cause = is_gone
                         ? cause_to_start_over(changes.state(), step, leave, was_controller_away && job_runs)
                         : std::nullopt;
  if (cause || leave.is_called_off) {
    send_back(changes, step);
  } else if (is_gone) {
    end(changes, step, leave.exit_status);
  } else if (report) {
    orphan(changes, step, leave.exit_status);
  } else {
    abandon(changes, step, leave.exit_status);
  }
  return {cause};
}

std::vector<NodeIndex> lost_nodes_of(const State& state, const Step& step) {
  auto nodes = nodes_of(step.progress.map);
  std::erase_if(nodes, [&](NodeIndex node) { return !state.allocation.nodes[node].lost; });
  return nodes;
}

}  // namespace steplace
