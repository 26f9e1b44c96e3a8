#pragma once

// A map of ranks to nodes, as each launcher reads it.

#include <string>
#include <vector>

#include "common/core/placement/rank_map.hpp"

namespace steplace {

/// Each rank's node.
std::vector<std::string> rank_hosts(const NamedMap& map);

/// A line for each rank: for Slurm's `arbitrary` and Open MPI's `seq`.
std::string rank_lines(const NamedMap& map);

/// A line for each run of ranks, "n2:3": for Hydra, which is the mpirun of MPICH and MVAPICH.
std::string run_lines(const NamedMap& map);

/// Where the scripts of etc/launch are installed.
std::string launch_folder();

}  // namespace steplace
