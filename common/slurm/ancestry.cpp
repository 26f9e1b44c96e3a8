#include "common/slurm/ancestry.hpp"

#include <unistd.h>

#include <cstdlib>

#include "common/base/file.hpp"
#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/process.hpp"
#include "common/base/text.hpp"
#include "common/core/step_id.hpp"
#include "common/host_list/host_list.hpp"

namespace steplace {
namespace {

std::optional<int> step_in(std::string_view text, std::uint32_t job) {
  const std::string prefix = formatted("{}.", job);
  return text.starts_with(prefix) ? parse_int(text.substr(prefix.size())) : std::nullopt;
}

/// The step whose slurmstepd is above `pid`, of whichever job.
std::optional<StepId> daemon_above(int pid) {
  for (auto above = status_of(parent_pid(pid).value_or(0)); above; above = status_of(above->parent)) {
    if (above->name != "slurmstepd") continue;
    if (const auto id = step_of_title(join(process_words(above->pid, "cmdline"), " "))) return id;
  }
  return std::nullopt;
}

/// Whether SLURM_TASK_PID is a job's script or shell, to which a step's variables have only leaked.
bool is_in_script() {
  const int leader = parse_int(environment("SLURM_TASK_PID").value_or("")).value_or(0);
  const auto has_word = [](int pid, const char* name) {
    return any_of(process_words(pid, "cmdline"), [&](const auto& word) { return base_name(word) == name; });
  };
  return has_word(leader, "slurm_script") || has_word(parent_pid(leader).value_or(0), "salloc") ||
         read_file("/proc/self/cgroup").value_or("").contains("/step_batch");
}

/// By Slurm's own variables, for when hidepid or a container hides slurmstepd.
std::optional<int> step_in_environment(std::uint32_t job) {
  const auto id = parse_int(environment("SLURM_STEP_ID").value_or(""));
  if (!id || *id < 0 || environment("SLURM_JOB_ID") != std::to_string(job) || is_in_script())
    return std::nullopt;
  const auto nodes = expand_hosts(environment("SLURM_STEP_NODELIST").value_or(""));
  return contains(nodes, environment("SLURMD_NODENAME").value_or("")) ? id : std::nullopt;
}

}  // namespace

std::vector<int> steps_in(std::string_view list, std::uint32_t job) {
  std::vector<int> ids;
  for (const auto& text : split(list, ",")) {
    if (const auto id = step_in(text, job); id && *id >= 0) ids.push_back(*id);
  }
  return ids;
}

std::optional<int> marked_step(std::uint32_t job) {
  return step_in(environment(kStepMarker).value_or(""), job);
}

std::optional<int> step_above(int pid, std::uint32_t job) {
  const auto id = daemon_above(pid);
  return id && id->job == job && id->step >= 0 ? std::optional(id->step) : std::nullopt;
}

std::vector<int> enclosing_steps(std::uint32_t job) {
  auto parent = marked_step(job);
  if (!parent && environment("SLURM_STEP_ID")) {
    parent = daemon_above(getpid()) ? step_above(getpid(), job) : step_in_environment(job);
  } else if (!parent) {
    parent = step_above(getpid(), job);
  }
  if (!parent) return {};
  std::vector<int> ids{*parent};
  for (const int id : steps_in(environment(kOuterSteps).value_or(""), job)) add_once(ids, id);
  return ids;
}

void hand_down_ancestry(std::uint32_t job) {
  if (!environment("SLURM_STEP_ID")) return;
  std::vector<std::string> steps;
  for (const int id : enclosing_steps(job)) steps.push_back(full_id(job, id));
  if (!steps.empty()) setenv(kOuterSteps, join(steps, ",").c_str(), 1);
}

}  // namespace steplace
