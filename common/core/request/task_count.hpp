#pragma once

// How many tasks a step has. srun and the controller derive that from many options, and it must not change
// with the nodes that we pick.

#include <string>

#include "common/core/placement/place.hpp"
#include "common/core/request/srun_flags.hpp"

namespace steplace {

/// For products of counts that users give.
inline int clamped(std::int64_t count) {
  return static_cast<int>(std::min<std::int64_t>(count, INT32_MAX));
}

/// From the text of a --multi-prog file, which srun has checked.
ProgramRanks parse_program_ranks(const std::string& text);

/// The count that srun comes to from its CPU options. `spec` has the step's node range, and `offers` the idle
/// nodes that it may use. `unexcluded` is how many of the job's nodes -x leaves.
int plain_task_count(const SrunFlags& flags, const PlacementSpec& spec, const Offers& offers, int unexcluded);

/// -c without a count fills nodes with tasks.
bool is_counted_by_cpus(const SrunFlags& flags);
int tasks_that_fill(const Allocation& allocation, int cpus_per_task);

/// The least node count that plain srun asks for with that many tasks.
int plain_least_nodes(const SrunFlags& flags, int tasks);

/// --ntasks-per-gpu raises the count to what the step's GPUs take, even one that was typed.
int tasks_for_gpus(const SrunFlags& flags, const Allocation& allocation, int nodes);
void count_tasks_by_gpus(PlacementSpec& spec, Demand& demand, const SrunFlags& flags,
                         const Allocation& allocation);

/// Fails if a map with `tasks` ranks would leave out a program of --multi-prog, or have a rank without one.
void check_program_ranks(const SrunFlags& flags, int tasks, const std::string& placing_option);

}  // namespace steplace
