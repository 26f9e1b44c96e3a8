#pragma once

// Picks a task's CPUs in the two cases where Slurm cannot. Pure functions.

#include <vector>

#include "common/binding/hardware.hpp"

namespace steplace {

/// What --cpu-bind binds a task to.
enum class Unit { automatic, none, thread, core, socket, numa };

struct TaskShape {
  int cpus = 1;
  /// 0 for all of a core's threads.
  int threads_per_core = 0;
  Unit unit = Unit::automatic;

  bool operator==(const TaskShape&) const = default;
};

/// The CPUs of the cores with Slurm's numbers `cores`. Like Slurm it wraps round if a node claims more than
/// it has.
Topology cpus_of_cores(const Topology& machine, const IdSet& cores);

/// The masks of a node's other live tasks.
struct Neighbours {
  std::vector<IdSet> set_apart;
  std::vector<IdSet> bound_by_slurm;
  std::vector<IdSet> ancestors;
  /// The CPUs that are near the task's GPUs.
  IdSet near_gpus;
};

/// CPUs of `job` that no neighbour has, or else that the fewest have. Slurm knows nothing of this choice and
/// fills a node from its first core, so it starts from the last.
IdSet choose_apart(const Topology& job, const TaskShape& shape, const Neighbours& neighbours);

/// Whose CPUs Slurm rounds up to whole cores, when tasks have more than one core's.
enum class Rounding { each_task, whole_step };

/// What Slurm gives task `task` of `tasks` under -m block:block with -c or --exact, on a node where nothing
/// else runs.
IdSet choose_in_block(const Topology& job, const TaskShape& shape, int task, int tasks, Rounding rounding);

}  // namespace steplace
