#pragma once

// What slurmstepd knows of its own node. None of it comes from the step's user.

#include <cstdint>
#include <string>

namespace steplace::slurmd {

std::string node_name();

/// It is local to the node, and only slurmd's user can write to it.
std::string spool_folder();

/// False for the batch, extern and interactive steps.
bool is_ordinary_step(std::uint32_t id);

}  // namespace steplace::slurmd
