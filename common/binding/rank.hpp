#pragma once

// What the kernel says of the ranks on one node. CPUs are lists of the kernel's ids: "0-3,8".

#include <cstdint>
#include <string>
#include <vector>

#include "common/binding/devices.hpp"
#include "common/binding/hardware.hpp"
#include "common/core/step_id.hpp"

namespace steplace {

inline constexpr int kUnknownRank = -1;

struct Thread {
  int id = 0;
  int process = 0;
  std::string name;
  std::string cpus;
  int last_cpu = 0;
  /// Its CPU time, in clock ticks.
  std::int64_t ticks = 0;
  /// Running, or waiting only for a CPU.
  bool busy = false;

  bool operator==(const Thread&) const = default;
};

struct Rank {
  std::uint32_t job = 0;
  int step = 0;
  int rank = kUnknownRank;
  /// The process that does the work, and its name.
  int pid = 0;
  std::string program;
  /// The process that was launched as the rank, which may be a wrapper of `pid`, and when it started.
  int root = 0;
  std::int64_t started = 0;
  /// The task of `step` that it is, or is under.
  int task = 0;
  /// The mpirun or daemon that started it; 0 for srun's own tasks.
  int launcher = 0;
  /// Whether that is Hydra's, which MPICH and MVAPICH use.
  bool is_by_hydra = false;
  /// Its number among its launcher's ranks, and how many those are, if the launcher says.
  int local_rank = kUnknownRank;
  int local_size = 0;
  /// Of all threads of `pid` together.
  std::string cpus_allowed;
  std::string mems_allowed;
  /// Empty if unknown.
  std::string cpus_at_launch;
  /// The variable by which an OpenMP runtime binds its threads, if one does: "OMP_PROC_BIND=true".
  std::string thread_binder;
  /// What its step has asked for each task: -c, and --overcommit.
  int cpus_per_task = 1;
  bool overcommits = false;
  /// Lists of Slurm's indexes: see gpu_variables.hpp. The open ones are those whose device files it has open.
  std::string gpus;
  std::string gpus_at_launch;
  std::string open_gpus;
  bool may_share_gpus = false;
  /// It has more than `gpus`. See `has_untrue_gpus`.
  bool has_unknown_gpus = false;
  bool stopped = false;
  /// Whether --confine gives it a share of all the job's CPUs on the node, rather than of one step's.
  bool shares_the_job = false;
  /// Those of `pid` first, beginning with its main thread; then those of its wrappers and children.
  std::vector<Thread> threads;

  bool operator==(const Rank&) const = default;
};

struct NodeView {
  std::string node;
  Topology topology;
  /// What Slurm has allocated to the job.
  std::string job_cpus;
  /// What Slurm lets a task of the job use if it does not bind it. On some sites that is the whole machine.
  std::string unbound_cpus;
  /// These two are empty unless the job has GPUs there.
  std::string job_gpus;
  Devices devices;
  /// Those of the user's other jobs too.
  std::vector<Rank> ranks;

  bool operator==(const NodeView&) const = default;
};

}  // namespace steplace
