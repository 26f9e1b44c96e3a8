#pragma once

// Where --confine puts ranks. A pure function, so the followers of a node's steps all come to one answer.

#include <functional>
#include <vector>

#include "common/binding/id_set.hpp"

namespace steplace {

/// A rank that may be moved.
struct ConfinedRank {
  /// All that its threads may use now. Empty for one that its launcher has yet to start.
  IdSet cpus;
  /// Where it belongs: the share that it was given, or for a task of srun its mask at launch. Empty for a
  /// rank that has been given none.
  IdSet home;
  /// False for a task of srun, whose home is Slurm's choice.
  bool takes_share = true;
};

/// Divides `cpus` into `count` shares, which meet only if there are too few CPUs.
using Spread = std::function<std::vector<IdSet>(const IdSet& cpus, int count)>;

struct Verdict {
  /// Empty for a tenant whose CPUs are inside the area and its own, and that is left alone.
  IdSet home;
  /// Whether it has to go there.
  bool moves = false;
};

/// One for each tenant. `taken` are the CPUs of ranks that cannot be moved.
std::vector<Verdict> find_homes(const std::vector<ConfinedRank>& tenants, const IdSet& area,
                                const IdSet& taken, const Spread& spread);

}  // namespace steplace
