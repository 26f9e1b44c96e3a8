#include "spank/node/step_gpus.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <ranges>
#include <thread>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/binding/gpu_variables.hpp"
#include "common/core/markers.hpp"
#include "common/host_list/host_list.hpp"
#include "common/slurm/controller.hpp"
#include "common/slurm/leaked_step.hpp"
#include "common/slurm/release.hpp"
#include "spank/node/gpu_choice.hpp"
#include "spank/node/step_facts.hpp"

namespace steplace {
namespace {

/// A step that has not started here by then may have ended, which only the controller knows.
constexpr Micros kUsualLaunch = 250 * kMillisecond;
/// A step that the queue counts may have tasks to come, though those so far have ended.
constexpr Micros kTimeForAllTasks = kSecond;
constexpr Micros kLongestPause = 100 * kMillisecond;
constexpr Micros kQuietWait = 2 * kSecond;

std::vector<int> offered;

}  // namespace

void note_step_gpus(spank_t spank) {
  offered = parse_indexes(step_variable(spank, "SLURM_STEP_GPUS").value_or(""));
}

StepGpus::StepGpus(spank_t spank, const TaskSetup& setup, const LocalRecords& local)
    : spank_(spank), setup_(&setup), local_(&local) {
  for (const GpuShare& share : setup.gpu_shares) {
    if (contains(expand_hosts(share.nodes), node_of(spank))) share_ = share;
  }
  if (share_ && share_->wanted.empty() && share_->users.empty() && share_->lender == kUnknown) share_.reset();
  if (share_) devices_ = local.devices();
  if (release::kBindsLoneTaskToGpus || item<std::uint32_t>(spank, S_JOB_LOCAL_TASK_COUNT) > 1)
    bind_ = setup.gpu_bind;
}

std::map<int, StepGpus::Use> StepGpus::find_uses(const std::vector<TaskRecord>& tasks) const {
  std::map<int, Use> uses;
  for (const int step : share_->users) uses[step];
  if (share_->lender != kUnknown) uses[share_->lender];
  for (const TaskRecord& task : tasks) {
    // A step that came later may have given up waiting for this one.
    const bool has_gone_ahead = task.has_chosen_gpus && !contains(setup_->ancestors, task.step);
    if (!uses.contains(task.step) && !(has_gone_ahead && is_alive(task))) continue;
    Use& use = uses[task.step];
    use = {parse_id_list(task.step_gpus), true, use.is_alive || is_alive(task)};
  }
  if (!all_of(uses, [](const auto& use) { return use.second.is_known; })) add_unrecorded(uses);
  return uses;
}

/// A step that started before the job had a queue has recorded nothing.
void StepGpus::add_unrecorded(std::map<int, Use>& uses) const {
  const ProcFiles proc;
  for (const auto& [pid, process] : proc.own_processes()) {
    const Variables variables = proc.variables(pid);
    const auto use = uses.find(variables.number("SLURM_STEP_ID").value_or(kUnknown));
    if (use == uses.end() || use->second.is_known ||
        variables.text("SLURM_JOB_ID") != std::to_string(setup_->job) ||
        variables.text("SLURMD_NODENAME") != node_of(spank_)) {
      continue;
    }
    add_all(use->second.gpus, has_untrue_gpus(variables, devices_) ? devices_.gpus_among(proc.open_files(pid))
                                                                   : gpus_at_launch(variables));
    use->second.is_alive = true;
    use->second.is_known = length(use->second.gpus) >= variables.number("SLURM_GPUS_ON_NODE").value_or(0);
  }
}

bool StepGpus::may_yet_start(int step) {
  if (waited() > controller::kLongestLaunch) return false;
  if (waited() >= std::max(kUsualLaunch, next_question_)) {
    next_question_ = 2 * waited();
    try {
      live_steps_ = controller::live_steps(setup_->job) | std::views::transform(&controller::LiveStep::id) |
                    std::ranges::to<IdSet>();
    } catch (const Error&) {
      live_steps_.reset();
    }
  }
  return !live_steps_ || live_steps_->contains(step);
}

bool StepGpus::try_to_choose(const std::vector<TaskRecord>& tasks, const IdSet& free_cpus) {
  if (const auto first = std::ranges::find(tasks, setup_->step, &TaskRecord::step); first != tasks.end()) {
    chosen_ = parse_id_list(first->step_gpus);
    return true;
  }
  auto pool = std::ranges::to<IdSet>(offered);
  IdSet taken;
  for (const auto& [step, use] : find_uses(tasks)) {
    if (!use.is_known && ((use.is_alive && devices_.are_constrained) || may_yet_start(step))) return false;
    if (step == share_->lender) {
      pool = common_to(pool, use.gpus);
    } else if (use.is_alive || waited() < kTimeForAllTasks) {
      add_all(taken, use.gpus);
    }
  }
  if (!pick_gpus(share_->wanted, pool, devices_, {})) {
    fail(
        "step {} can reach only {} on {}, and needs more; ask for fewer GPUs, or for as many on each of the "
        "job's nodes",
        full_id(setup_->job, setup_->step), counted(length(pool), "GPU"), node_of(spank_));
  }
  const IdSet free = without(pool, taken);
  const auto picked = share_->wanted.empty() ? free : pick_gpus(share_->wanted, free, devices_, free_cpus);
  chosen_ = picked.value_or(IdSet{});
  return picked.has_value();
}

void StepGpus::pause() {
  if (waited() >= kQuietWait && !std::exchange(has_said_why_, true) && item<int>(spank_, S_TASK_ID) == 0) {
    const std::string line = formatted(
        "steplace: step {} waits on {} for the GPUs that other steps have there; 'steplace report' shows "
        "them\n",
        full_id(setup_->job, setup_->step), node_of(spank_));
    dprintf(fileno(stderr), "%s", line.c_str());
  }
  std::this_thread::sleep_for(std::chrono::microseconds(pause_));
  pause_ = std::min(2 * pause_, kLongestPause);
}

IdSet StepGpus::near_cpus() const {
  return devices_.cpus_near(gpus_of_task(chosen_, bind_, item<int>(spank_, S_TASK_ID), devices_, {}));
}

/// See `has_untrue_gpus`. The task is in its cgroup by now.
IdSet StepGpus::given_by_slurm() const {
  const auto told = parse_indexes(step_variable(spank_, "SLURM_STEP_GPUS").value_or(""));
  const Devices devices = told.size() < offered.size() ? local_->devices() : Devices{};
  if (!devices.are_constrained) return std::ranges::to<IdSet>(told);
  std::vector<std::string> reachable;
  for (const int gpu : offered) {
    const auto is_denied = [](const std::string& file) {
      return access(file.c_str(), R_OK) != 0 && errno == EPERM;
    };
    if (gpu < length(devices.gpus) && !any_of(devices.gpus[gpu].files, is_denied))
      reachable.push_back(std::to_string(gpu));
  }
  if (reachable.size() != told.size()) return {};
  const std::string list = join(reachable, ",");
  spank_setenv(spank_, kOfferedGpusMarker, list.c_str(), 1);
  return parse_id_list(list);
}

void StepGpus::give_to(TaskRecord& task) const {
  if (!setup_->job_has_gpus) return;
  const IdSet by_slurm = given_by_slurm();
  task.step_gpus = format_id_list(share_ ? chosen_ : std::ranges::to<IdSet>(offered));
  task.gpus = format_id_list(by_slurm);
  if (!share_) return;

  // A step that names no GPUs is still bound to them by Slurm.
  const IdSet own = common_to(by_slurm, gpus_of_task(chosen_, bind_, item<int>(spank_, S_TASK_ID), devices_,
                                                     parse_id_list(task.cpus_allowed)));
  task.gpus = format_id_list(own);
  task.has_chosen_gpus = !share_->wanted.empty();
  auto variables = variables_for(
      own, length(chosen_), [&](const char* name) { return step_variable(spank_, name); }, devices_);
  if (!bind_.empty())
    variables["SLURMD_TRES_BIND"] = (release::kNamesGpusAsTres ? "gres/gpu:" : "gpu:") + bind_;
  for (const auto& [name, value] : variables) spank_setenv(spank_, name.c_str(), value.c_str(), 1);
}

}  // namespace steplace
