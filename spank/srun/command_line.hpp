#pragma once

// What srun was asked to do, read from srun itself.

#include <optional>
#include <string>

#include "spank/srun/component.hpp"

namespace steplace {

/// Without its folder.
std::string program_name();

void refuse_async();

/// Whether mpirun is starting its daemons.
bool is_mpi_daemon();
/// If each node of SLURM_NODELIST needs a daemon, Open MPI takes them for the whole job, and names none to
/// srun.
void name_nodes_of_mpi_daemons();
/// See `starts_persistent_daemons`.
bool is_persistent_daemon();

/// See `Request::command`. A retry may ask for other resources, so those are left out.
std::string command_hash();

/// How long --immediate lets the step wait, in seconds.
std::optional<int> immediate_seconds();

/// The same command under salloc, for an srun that is in no job. The job is to have `node`, unless that is
/// empty.
std::string same_under_salloc(const std::string& node);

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

}  // namespace steplace
