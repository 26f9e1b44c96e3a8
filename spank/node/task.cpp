#include "spank/node/task.hpp"

#include <sys/prctl.h>

#include "common/core/markers.hpp"
#include "spank/node/bindings.hpp"
#include "spank/node/following.hpp"
#include "spank/node/gate.hpp"
#include "spank/node/step_gpus.hpp"
#include "spank/node/step_lines.hpp"
#include "spank/task_setup.hpp"

namespace steplace {

void prepare_tasks(spank_t spank) {
  if (!step_variable(spank, kSetupVariable)) return;
  note_step_gpus(spank);
  make_room_for_lines(static_cast<int>(item<std::uint32_t>(spank, S_JOB_LOCAL_TASK_COUNT)));
}

void prepare_task(spank_t spank, const Settings& settings) {
  // Slurm spares processes named slurmstepd when it kills a step, and then drains the node if one hangs on a
  // mount.
  prctl(PR_SET_NAME, "steplace");
  stop_if_turned_away(spank);
  // It may have come down from an outer step, even of another job.
  spank_unsetenv(spank, kOfferedGpusMarker);

  const auto text = step_variable(spank, kSetupVariable);
  if (!text) return arrange_following(spank, std::nullopt, settings);
  spank_unsetenv(spank, kSetupVariable);
  const TaskSetup setup = decode_setup(*text, item<std::uint32_t>(spank, S_JOB_ID));
  // They may have come down from an outer step, through a node without the plugin.
  if (setup.job != item<std::uint32_t>(spank, S_JOB_ID) ||
      setup.step != static_cast<int>(item<std::uint32_t>(spank, S_JOB_STEPID))) {
    return;
  }
  for (const auto& [name, value] : setup.variables_to_set) {
    spank_setenv(spank, name.c_str(), value.c_str(), 1);
  }
  for (const auto& name : setup.variables_to_unset) spank_unsetenv(spank, name.c_str());

  bind_and_record(spank, setup);
  arrange_following(spank, setup, settings);
}

}  // namespace steplace
