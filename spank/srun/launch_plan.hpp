#pragma once

// Turns a step's grant into srun's options and the nodes' set-up. It is a pure function.

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/protocol/messages.hpp"
#include "spank/task_setup.hpp"

namespace steplace {

/// The options that go by a step's GPUs.
inline constexpr std::array kGpuOptions{"gpus",          "gpus-per-node",  "gpus-per-socket",
                                        "gpus-per-task", "ntasks-per-gpu", "ntasks-per-tres",
                                        "cpus-per-gpu",  "mem-per-gpu",    "gpu-bind"};

/// What the plan depends on besides the step's request.
struct LaunchFacts {
  bool has_node_half = false;
  /// See `site::binds_tasks`.
  bool site_binds_tasks = false;
  /// False for one of several components.
  bool is_whole_step = false;
  /// The task count that srun has come to.
  int tasks = 0;
  /// Those of `kGpuOptions` that srun has, and --gres, --tres-per-task and --tres-bind.
  std::map<std::string, std::string> options;

  [[nodiscard]] std::string option(const std::string& name) const {
    return options.contains(name) ? options.at(name) : "";
  }
};

struct OptionChange {
  enum class Kind { set, set_flag, reset };

  Kind kind;
  const char* name;
  std::string value;
};

struct LaunchPlan {
  /// Whether Slurm will create the step without waiting for any other.
  bool overlaps = false;
  /// Whether the step is created with -m arbitrary.
  bool is_arbitrary = false;
  /// Whether each rank's node is promised, not just the set of nodes.
  bool promises_map = false;
  /// Who would bind the tasks if the nodes had the plugin.
  Binder wanted_binder = Binder::slurm;
  std::vector<OptionChange> before_creation;
  /// srun reads its options once more for the launch. Those that only the controller must not see go back in.
  /// Unless the step has a single component, srun works from copies by then, and only `setup` counts.
  std::vector<OptionChange> before_launch;
  /// For slurmstepd.
  std::map<std::string, std::string> srun_variables;
  TaskSetup setup;
};

/// For a step whose nodes the queue has picked. It fails if Slurm cannot be told of them.
LaunchPlan plan_launch(const Options& options, const SrunFlags& flags, const answer::Grant& grant,
                       const LaunchFacts& facts);

}  // namespace steplace
