#pragma once

#include <string>

#include "common/core/placement/rank_map.hpp"

namespace steplace {

/// The map of a Slurm ("n1", "n[1-2]*4"), Open MPI ("n1 slots=2") or Hydra ("n1:2") host file. Errors name
/// the line.
/// As to Slurm and mpirun, a `head` other than 0 means only that many ranks from the top.
RankMap parse_host_file(const std::string& text, const std::string& path, const Allocation& allocation,
                        int head = 0);

}  // namespace steplace
