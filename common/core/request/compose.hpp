#pragma once

#include <string>

#include "common/core/queue/step.hpp"
#include "common/core/request/options.hpp"
#include "common/core/request/srun_flags.hpp"

namespace steplace {

/// A step's request as far as it does not depend on the allocation. It leaves the nodes to Slurm.
Request basic_request(const Options& options, const SrunFlags& flags);

/// Fails if Slurm's options contradict ours.
void check_compatible(const Options& options, const SrunFlags& flags);

/// Fails if srun cannot launch the step with `map`.
void check_map(const Options& options, const SrunFlags& flags, const RankMap& map);

/// Adds where the step wants its tasks. `fixed_map` is that of --placement=file: or of another job's step, if
/// any.
void add_spec(Request& request, const Options& options, const SrunFlags& flags, const Allocation& allocation,
              const RankMap& fixed_map);

}  // namespace steplace
