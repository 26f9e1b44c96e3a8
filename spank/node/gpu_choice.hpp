#pragma once

// Picks a step's GPUs on one node, and deals them out to its tasks. Pure functions.

#include <optional>
#include <string>
#include <vector>

#include "common/binding/devices.hpp"
#include "common/core/queue/gpus.hpp"

namespace steplace {

/// Nothing if `free` has too few. Those that are near some of `free_cpus` go first.
std::optional<IdSet> pick_gpus(const std::vector<GpuCount>& wanted, IdSet free, const Devices& devices,
                               const IdSet& free_cpus);

/// Those of the step's `gpus` that `bind`, a value of --gpu-bind, gives the step's task number `task` on the
/// node. Numbers in it count among the step's. `cpus` are the task's, and empty if those are yet to be
/// chosen.
IdSet gpus_of_task(const IdSet& gpus, const std::string& bind, int task, const Devices& devices,
                   const IdSet& cpus);

}  // namespace steplace
