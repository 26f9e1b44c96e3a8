#pragma once

#include <string>
#include <vector>

#include "spank/spank.hpp"

namespace steplace {

std::string node_of(spank_t spank);

std::vector<std::string> command_of(spank_t spank);

/// The name of the step's program, without its folder.
std::string program_of(spank_t spank);

/// `whose` is S_JOB_ALLOC_CORES or S_STEP_ALLOC_CORES. The numbers are Slurm's, not the kernel's.
std::string cores_of(spank_t spank, spank_item_t whose);

}  // namespace steplace
