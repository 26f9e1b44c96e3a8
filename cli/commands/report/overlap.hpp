#pragma once

// Which ranks of a node were bound to the same CPUs at one time.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands/report/node_cpus.hpp"
#include "common/base/clock.hpp"

namespace steplace {

/// A rank's CPUs for some span of time.
struct Binding {
  std::uint32_t job = 0;
  int step = 0;
  int rank = 0;
  int pid = 0;
  /// See `Rank::launcher`.
  int launcher = 0;
  const Mask* mask = nullptr;
  /// Whether that is not the mask that it was launched with.
  bool moved = false;
  /// See `Rank::thread_binder`.
  std::string_view thread_binder;
  Micros from = 0;
  Micros until = INT64_MAX;
  /// False where Slurm keeps the CPUs to the step. Two such steps may only seem to run at one time, as an
  /// srun notes its step's end a moment late.
  bool may_meet_others = true;
  /// False for a task that starts steps of its own, which may use its CPUs.
  bool works = true;
  /// See `Rank`.
  bool is_by_hydra = false;
  bool overcommits = false;
};

using Ranks = std::vector<const Binding*>;

/// The ranks of one launch, or of two, that were in each other's way.
struct Overlap {
  std::vector<const Binding*> ranks;
  IdSet cpus;
};

/// Ranks that one launch binds to the same CPUs overlap only if they outnumber those, and so do ranks that
/// are bound to a whole socket or NUMA node. Unbound ranks never do.
std::vector<Overlap> find_overlaps(const std::vector<Binding>& bindings);

/// "ranks 0-3 of 42.0 and rank 0 of 42.batch".
std::string name_ranks(const std::vector<const Binding*>& ranks);

}  // namespace steplace
