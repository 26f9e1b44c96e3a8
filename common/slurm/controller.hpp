#pragma once

// Requests to slurmctld. Each call is load on a shared machine: callers make them once a job, or on a fault.
// A request that fails throws. It never passes for an answer.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/process.hpp"
#include "common/core/placement/demand.hpp"
#include "common/core/placement/rank_map.hpp"

namespace steplace::controller {

struct Job {
  /// Without nodes.
  Allocation run;
  uid_t user = 0;
  /// Or suspended.
  bool running = false;
  bool suspended = false;
  bool pending = false;
  bool requeueable = false;
  bool has_gpus = false;
  std::string nodes;
};

/// A step that has nodes. The batch, extern and interactive steps are left out.
struct LiveStep {
  int id = 0;
  /// Slurm's number for a part of a heterogeneous step. The parts are listed one by one, with the same id.
  std::uint32_t part = 0;
  std::string name;
  Process srun;
  Micros started = 0;
  std::vector<std::string> nodes;
  int tasks = 0;
  /// As far as the controller tells.
  Demand demand;
  int cpus = 0;
  /// From 23.11 on, an mpirun's step has --external-launcher, and Slurm counts nothing for it.
  bool is_external = false;
  /// See `starts_persistent_daemons`.
  bool persistent = false;
};

std::optional<Job> find_job(std::uint32_t job);
/// The id of a heterogeneous job's component; nothing if `leader` has no such.
std::optional<std::uint32_t> component_of(std::uint32_t leader, int group);
std::vector<Job> jobs_of(uid_t user);

/// Fails unless the job is running.
Allocation load_allocation(std::uint32_t job);

/// The host or the node of the job's batch script, or of the command that salloc runs.
std::string script_host(std::uint32_t job, const std::optional<std::string>& submit_host);

/// False for a few moments after the controller starts. It then refuses a step that names those nodes.
bool has_heard_from(const std::vector<std::string>& nodes);

std::vector<LiveStep> live_steps(std::uint32_t job);

/// Nothing if the step has ended.
std::optional<NamedMap> step_map(std::uint32_t job, int step);

/// As scancel does. The step may be gone already, so a failure is no news.
void kill_step(std::uint32_t job, int step);

/// Puts a running batch job back in Slurm's queue, to run on the nodes that it has now.
void requeue_on_same_nodes(const Job& job);

}  // namespace steplace::controller
