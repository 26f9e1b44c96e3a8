#pragma once

// Tells the ranks among a node's processes from daemons, launchers and wrappers.

#include <string>
#include <vector>

#include "common/binding/proc_files.hpp"
#include "common/binding/rank.hpp"

namespace steplace {

/// The ranks in `processes` that belong to Slurm jobs on `node`, oldest launch first.
std::vector<Rank> find_ranks(const ProcFiles& proc, const ProcessTable& processes, const std::string& node);

}  // namespace steplace
