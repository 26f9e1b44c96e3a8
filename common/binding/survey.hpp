#pragma once

// Tells the ranks among a node's processes from daemons, launchers and wrappers.

#include <string>
#include <vector>

#include "common/binding/proc_files.hpp"
#include "common/binding/rank.hpp"

namespace steplace {

/// A thread with less CPU time than this has only just started.
inline constexpr std::int64_t kSomeWork = 2;

/// The ranks in `processes` that belong to Slurm jobs on `node`, oldest launch first.
std::vector<Rank> find_ranks(const ProcFiles& proc, const ProcessTable& processes, const std::string& node,
                             const Devices& devices = {});

/// The threads that outnumber the CPUs that they may use, if all that are marked busy really are.
std::vector<const Thread*> crowded_threads(const std::vector<Rank>& ranks);

/// How many of `threads` are the rank's, and their CPUs.
std::pair<int, IdSet> team_among(const std::vector<const Thread*>& threads, const Rank& rank);

}  // namespace steplace
