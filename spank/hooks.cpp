// The hooks that Slurm calls. They only dispatch: to the srun half, to sbatch and salloc, or to the node
// half.

#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "common/base/text.hpp"
#include "common/config/settings.hpp"
#include "common/slurm/probe_step.hpp"
#include "spank/allocator.hpp"
#include "spank/blank_launch.hpp"
#include "spank/guard.hpp"
#include "spank/late_variables.hpp"
#include "spank/node/gate.hpp"
#include "spank/node/mpi_setup.hpp"
#include "spank/node/task.hpp"
#include "spank/option_intake.hpp"
#include "spank/spank.hpp"
#include "spank/srun/session.hpp"
#include "spank/srun/srun_options.hpp"

#pragma GCC visibility push(default)
extern "C" {
// SPANK_PLUGIN() would give these internal linkage in C++.
extern const char plugin_name[] = "steplace";
extern const char plugin_type[] = "spank";
extern const unsigned int plugin_version = SLURM_VERSION_NUMBER;
extern const unsigned int spank_plugin_version = 1;
}
#pragma GCC visibility pop

namespace steplace {
namespace {

/// Never destroyed: it has work to do at exit, when static objects may be gone.
Session* session = nullptr;

/// Slurm ignores a failing hook of an `optional` plugin and runs the step, so a refusal has to end the
/// process.
void refuse(const std::string& message) {
  tell_error(message);
  std::exit(srun::error_status());
}

void refuse_task(const std::string& message) {
  tell_error(message);
  _exit(1);
}

Settings settings_from(int count, char** words) {
  return parse_settings({words, words + count});
}

/// slurm_spank_exit is skipped whenever no step was created, and does not get the exit status.
void at_exit(int status, void* /*unused*/) {
  guarded([&] { session->finish(status); }, tell_error);
}

int on_option(int index, const char* value, int remote) {
  if (remote != 0) return guarded([&] { receive_late_variables(value); }, tell_error);
  return guarded(
      [&] {
        option_intake().take(index, value);
        if (session != nullptr) session->see_option();
      },
      refuse);
}

void init(spank_t spank, int count, char** words) {
  register_options(spank, on_option);
  if (spank_context() == S_CTX_ALLOCATOR) forget_enclosing_jobs_defaults();
  if (spank_context() != S_CTX_LOCAL || environment(kProbeVariable) == "1") return;
  session = new Session(settings_from(count, words));
  on_exit(at_exit, nullptr);
}

}  // namespace
}  // namespace steplace

using namespace steplace;

#pragma GCC visibility push(default)
extern "C" {

int slurm_spank_init(spank_t spank, int count, char** words) {
  return guarded([&] { init(spank, count, words); }, tell_error);
}

int slurm_spank_init_post_opt(spank_t spank, int count, char** words) {
  if (session != nullptr) return guarded([] { session->before_creation(); }, refuse);
  if (spank_context() == S_CTX_REMOTE) {
    // Under `required`, a failure here could drain the node.
    guarded([&] { deliver_late_variables(spank); }, tell_error);
    if (is_blank_launch(spank)) return 0;
    guarded([&] { enter_gate(spank); }, tell_error);
    guarded([&] { before_mpi_setup(spank); }, tell_error);
    return 0;
  }
  if (spank_context() != S_CTX_ALLOCATOR) return 0;
  return guarded([&] { check_job_defaults(settings_from(count, words)); }, refuse);
}

int slurm_spank_local_user_init(spank_t spank, int /*count*/, char** /*words*/) {
  if (session == nullptr) return 0;
  return guarded(
      [&] {
        session->before_launch(item<std::uint32_t>(spank, S_JOB_ID),
                               static_cast<int>(item<std::uint32_t>(spank, S_JOB_STEPID)),
                               static_cast<int>(item<std::uint32_t>(spank, S_JOB_TOTAL_TASK_COUNT)));
      },
      refuse);
}

int slurm_spank_user_init(spank_t spank, int /*count*/, char** /*words*/) {
  guarded([&] { after_mpi_setup(spank); }, tell_error);
  guarded([&] { prepare_tasks(spank); }, tell_error);
  return 0;
}

int slurm_spank_task_init(spank_t spank, int count, char** words) {
  if (is_blank_launch(spank)) _exit(0);
  return guarded([&] { prepare_task(spank, settings_from(count, words)); }, refuse_task);
}

int slurm_spank_exit(spank_t /*spank*/, int /*count*/, char** /*words*/) {
  return guarded(leave_gate, tell_error);
}
}
#pragma GCC visibility pop
