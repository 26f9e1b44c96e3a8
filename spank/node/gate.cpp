#include "spank/node/gate.hpp"

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "common/base/error.hpp"
#include "common/base/process.hpp"
#include "common/base/text.hpp"
#include "common/core/request/launchers.hpp"
#include "common/core/step_id.hpp"
#include "common/slurm/ancestry.hpp"
#include "common/slurm/controller.hpp"
#include "common/slurm/probe_step.hpp"
#include "spank/node/gate_file.hpp"
#include "spank/node/slurmd.hpp"
#include "spank/node/step_facts.hpp"

namespace steplace {
namespace {

constexpr Micros kFirstPause = 100;
constexpr unsigned kLongestCancelSeconds = 5;
/// An srun that hears of its step's cancellation stops reading what the tasks have written.
constexpr std::chrono::milliseconds kHeadStartOfMessage(500);

std::optional<GateFile> gate_file;
/// Why the step may not run here; empty if it may.
std::string refusal;

/// A step whose srun saw no queue has no claim. It is plain, and has the marker of the step that started it.
SharingClaim claim_of(spank_t spank, std::uint32_t job, int step) {
  const auto variable = [&](const char* name) { return step_variable(spank, name).value_or(""); };
  const auto given = find_claim(variable(kClaimVariable), job, step);
  spank_unsetenv(spank, kClaimVariable);
  if (given) return *given;
  return {.job = job,
          .step = step,
          .shares_with_any = variable(kProbeVariable) == "1" || starts_persistent_daemons(command_of(spank)),
          .ancestors = steps_in(variable(kStepMarker) + "," + variable(kOuterSteps), job)};
}

std::optional<SharingClaim> wait_to_enter(const SharingClaim& claim) {
  using std::chrono::microseconds;
  using std::chrono::steady_clock;
  const auto deadline = steady_clock::now() + microseconds(kGateWait);
  for (Micros pause = kFirstPause;; pause = std::min(pause * 2, 20 * kMillisecond)) {
    auto rival = gate_file->try_to_enter(claim);
    if (!rival || steady_clock::now() >= deadline) return rival;
    if (pause == kFirstPause) slurm_verbose("steplace: waits at the gate for step %d", rival->step);
    std::this_thread::sleep_for(microseconds(pause));
  }
}

}  // namespace

void enter_gate(spank_t spank) {
  const auto id = item<std::uint32_t>(spank, S_JOB_STEPID);
  if (!slurmd::is_ordinary_step(id)) return;
  const SharingClaim claim = claim_of(spank, item<std::uint32_t>(spank, S_JOB_ID), static_cast<int>(id));
  if (claim.shares_with_any) return;

  gate_file.emplace(formatted("{}/steplace-gate.{}", slurmd::spool_folder(), slurmd::node_name()));
  // No process that becomes the user may have the file open. A child's close leaves its parent's locks alone.
  pthread_atfork(nullptr, nullptr, leave_gate);
  const auto rival = wait_to_enter(claim);
  if (!rival) return;
  refusal = formatted(
      "step {} is cancelled: {} is {} by step {}, and the job's queue did not know of both; run it again, "
      "and check that each srun loads the plugin and sees the state folder",
      full_id(claim.job, claim.step), slurmd::node_name(), rival->exclusive ? "held" : "in use",
      full_id(claim.job, rival->step));
}

void stop_if_turned_away(spank_t spank) {
  if (refusal.empty()) return;
  if (item<int>(spank, S_TASK_ID) != 0) _exit(1);
  tell_error(refusal);
  // Unlike S_JOB_NNODES, this counts the nodes of all components.
  if (step_variable(spank, "SLURM_STEP_NUM_NODES") != "1") {
    // The controller may be away, and a task that lingers could get the node drained.
    std::signal(SIGALRM, SIG_DFL);
    alarm(kLongestCancelSeconds);
    std::this_thread::sleep_for(kHeadStartOfMessage);
    // In a heterogeneous job this is the first component's id, which stands for all of them.
    const auto job = parse_int(step_variable(spank, "SLURM_JOB_ID").value_or(""));
    controller::kill_step(job.value_or(item<std::uint32_t>(spank, S_JOB_ID)),
                          static_cast<int>(item<std::uint32_t>(spank, S_JOB_STEPID)));
  }
  _exit(1);
}

void leave_gate() {
  gate_file.reset();
}

}  // namespace steplace
