#pragma once

// The cause of a finding, and its cure, by the ranks' own launcher, options and variables.

#include <optional>
#include <string>

#include "cli/commands/report/overlap.hpp"

namespace steplace {

struct Advice {
  std::string cause;
  std::string cure;
};

/// Who has bound `ranks`, if that was not Slurm.
std::optional<Advice> rebinder_of(const Ranks& ranks);

Advice advice_on_overlap(const Ranks& ranks);

/// For a rank that keeps `threads` busy on the CPUs `crowded`.
Advice advice_on_team(const Binding& rank, int threads, const IdSet& crowded);

Advice advice_on_unbound(const Binding& rank);

/// `ranks` are the job's on a node where some of its cores are idle.
Advice advice_on_idle_cores(const Ranks& ranks);

/// The variable in which its launcher tells a rank its number on the node.
const char* local_rank_variable(const Binding& rank);

}  // namespace steplace
