#include "spank/node/following.hpp"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/process.hpp"
#include "common/base/text.hpp"
#include "common/binding/follower_setup.hpp"
#include "common/binding/local_records.hpp"
#include "common/binding/rank.hpp"
#include "common/core/markers.hpp"
#include "common/core/request/launchers.hpp"
#include "common/core/request/options.hpp"
#include "common/ledger/layout.hpp"
#include "spank/installation.hpp"
#include "spank/node/step_facts.hpp"
#include "spank/option_intake.hpp"

namespace steplace {
namespace {

/// By the option's environment variable, or else by sbatch or salloc.
bool is_job_default(spank_t spank, const std::string& option) {
  if (const auto variable = step_variable(spank, variable_of(option).c_str());
      variable && !trim(*variable).empty()) {
    return parse_switch(*variable).value_or(false);
  }
  const auto given = step_variable(spank, job_variable(option).c_str());
  return given && parse_switch(*given).value_or(true);
}

bool is_script(spank_t spank) {
  const int step = static_cast<int>(item<std::uint32_t>(spank, S_JOB_STEPID));
  return step == kBatchStep || step == kInteractiveStep;
}

/// The value for `kFollowMarker`; empty if the step is not followed.
std::string way_to_follow(spank_t spank, const std::optional<TaskSetup>& setup,
                          const std::string& inherited) {
  const auto asks_for = [&](const char* option, bool TaskSetup::* flag) {
    return is_script(spank) ? is_job_default(spank, option) : setup && *setup.*flag;
  };
  if (asks_for("confine", &TaskSetup::confine)) return kFollowToConfine;
  if (!inherited.empty() && (is_launch_daemon(program_of(spank)) || step_variable(spank, kHolderMarker))) {
    return inherited;
  }
  return asks_for("report-bindings", &TaskSetup::print_bindings) ? kFollowToRecord : "";
}

std::string own_ledger_folder(spank_t spank, Settings settings, std::uint32_t job) {
  settings.take_users_state_dir(step_variable(spank, kStateDirVariable));
  return ledger_folder(user_state_dir(settings), job);
}

struct Execution {
  std::vector<char*> words;
  std::vector<char*> variables;
};

int execute(void* execution) {
  const auto& [words, variables] = *static_cast<Execution*>(execution);
  // srun waits for every process that has the step's output open.
  const int nothing = open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, stream);
  execve(words[0], words.data(), variables.data());
  _exit(127);
}

/// It becomes a child of slurmstepd, which ends it with the step. A task's own child could hang a program
/// that waits for all of its children.
void start_follower(spank_t spank, const FollowerSetup& setup) {
  std::vector<std::string> words{beside_plugin(kFollowerProgram), encode(setup)};
  if (access(words[0].c_str(), X_OK) != 0) {
    fail("cannot run {} on {}: {}; ask your administrator to install all of steplace there", words[0],
         setup.node, errno_text());
  }
  // hwloc's plugins would load the drivers of every GPU.
  std::vector<std::string> variables{"HWLOC_PLUGINS_PATH=/dev/null"};
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "SLURM_CONF", "SLURM_CONF_SERVER", kStateDirVariable}) {
    if (const auto value = step_variable(spank, name)) variables.push_back(formatted("{}={}", name, *value));
  }
  Execution execution{exec_list(words), exec_list(variables)};
  std::vector<char> stack(1 << 16);
  if (clone(execute, stack.data() + stack.size(), CLONE_PARENT | CLONE_VM | CLONE_VFORK | SIGCHLD,
            &execution) < 0) {
    fail("cannot start {} on {}: {}; run the step again", kFollowerProgram, setup.node, errno_text());
  }
}

}  // namespace

void arrange_following(spank_t spank, const std::optional<TaskSetup>& setup, const Settings& settings) {
  const std::string inherited = step_variable(spank, kFollowMarker).value_or("");
  const std::string way = way_to_follow(spank, setup, inherited);
  if (way.empty()) {
    spank_unsetenv(spank, kFollowMarker);
    return;
  }
  spank_setenv(spank, kFollowMarker, way.c_str(), 1);
  const bool confine = way == kFollowToConfine;
  for (const auto& [name, value] : kNoBindingVariables) {
    if (confine && !step_variable(spank, name)) spank_setenv(spank, name, value, 1);
  }
  for (const char* name : kDaemonOnOwnNodeVariables) spank_unsetenv(spank, name);
  if (item<int>(spank, S_TASK_ID) != 0) return;

  // The ranks that Open MPI starts on the host of `steplace run` are under that, which may be followed
  // already.
  const auto run = split(step_variable(spank, kHolderMarker).value_or(""), ":");
  const int head =
      run.size() == 2 && run[0] == this_host() && inherited != way ? parse_int(run[1]).value_or(0) : 0;
  if (!run.empty() && head == 0) return;

  const auto job = item<std::uint32_t>(spank, S_JOB_ID);
  const bool has_gpus = setup ? setup->job_has_gpus : step_variable(spank, "SLURM_GPUS_ON_NODE").has_value();
  const bool is_job_wide = is_script(spank) || head != 0 || is_launch_daemon(program_of(spank));
  start_follower(spank, {job, head, node_of(spank), cores_of(spank, S_JOB_ALLOC_CORES),
                         cores_of(spank, is_job_wide ? S_JOB_ALLOC_CORES : S_STEP_ALLOC_CORES), confine,
                         setup ? setup->ledger_folder : own_ledger_folder(spank, settings, job), !setup,
                         has_gpus ? LocalRecords(job, node_of(spank)).devices() : Devices{}});
}

}  // namespace steplace
