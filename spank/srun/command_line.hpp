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

/// One component of a heterogeneous step, or all of an ordinary one.
struct Component {
  /// Its --het-group.
  int group = 0;
  bool is_first = true;
  bool has_next = false;
  /// Whether its group is above those of the components before it.
  bool is_in_order = true;
  /// The job that it runs in, if that is known and no other component runs there.
  std::optional<std::uint32_t> job;

  [[nodiscard]] bool is_one_of_several() const { return !is_first || has_next; }
  [[nodiscard]] bool can_be_steered() const { return job && is_in_order; }
};

/// Moves on to the component whose options srun has just read. All that follows here is about that one.
Component next_component();

/// For `Component::job`. From outside a heterogeneous job only the controller can tell, if `may_ask`.
std::optional<std::uint32_t> job_of(const Component& component, bool may_ask);

/// The id of a component of the heterogeneous job that `member` is part of, from the environment.
std::optional<std::uint32_t> announced_job(int group, std::uint32_t member);

void refuse_async();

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
