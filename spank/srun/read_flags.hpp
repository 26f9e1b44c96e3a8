#pragma once

#include "common/core/request/srun_flags.hpp"
#include "spank/srun/command_line.hpp"

namespace steplace {

/// What Slurm's own options say of the step, once srun has checked them.
SrunFlags read_flags(const InheritedNodeCount& inherited);

}  // namespace steplace
