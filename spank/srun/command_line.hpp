#pragma once

// What srun was asked to do, read from srun itself.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/request/srun_flags.hpp"

namespace steplace {

/// srun's words, from its own name on.
std::vector<std::string> srun_words();

/// Nothing for an srun that makes its own allocation.
std::optional<std::uint32_t> enclosing_job();

/// Whether the step has several components, or is for a later component of a heterogeneous job.
bool is_heterogeneous();

/// Whether mpirun is starting its daemons.
bool is_mpi_daemon();
/// See `starts_persistent_daemons`.
bool is_persistent_daemon();

/// How long --immediate lets the step wait, in seconds.
std::optional<int> patience();

/// The same command under salloc, for an srun that is in no job.
std::string same_under_salloc();

/// srun inherits the job's node count, and warns if -n is smaller. For a step whose nodes we pick, the count
/// has to go before srun checks its options, and that is before we know the step's options in full.
class InheritedNodeCount {
 public:
  void set_aside();
  /// For a step that Slurm places after all.
  void put_back() const;
  [[nodiscard]] int count() const { return count_; }

 private:
  int count_ = 0;
};

SrunFlags read_flags(const InheritedNodeCount& inherited);

}  // namespace steplace
