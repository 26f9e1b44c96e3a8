#pragma once

#include <cstdint>
#include <string>

#include "common/core/placement/allocation.hpp"

namespace steplace {

/// What a step takes of each node that it runs on. A limit of 0 is no limit.
struct Demand {
  int cpus_per_task = 1;
  int threads_per_core = 0;
  int tasks_per_core = 0;
  int tasks_per_socket = 0;
  int tasks_per_node = 0;
  int tasks_per_gpu = 0;
  int cpus_per_gpu = 0;
  /// Above 1 only under --overcommit.
  int crowding = 1;
  std::int64_t memory_per_node = 0;
  std::int64_t memory_per_cpu = 0;
  std::int64_t memory_per_gpu = 0;
  Gres gres_per_node;
  Gres gres_per_task;
  /// Without -c or --exact, Slurm gives a step all of the job's CPUs on its nodes.
  bool all_cpus = false;
  /// Without a GRES option, it gives a step all of the job's GRES.
  bool all_gres = false;
  /// Its only GPU options are the job's --gpus or --gpus-per-node, which srun inherits.
  bool inherits_gpus = false;
  /// srun has inherited the job's --gpus-per-node, which beats a smaller --gpus or --gpus-per-task.
  bool inherits_gpus_per_node = false;
  /// Whether the plugin on its nodes can choose its GPUs, where Slurm cannot.
  bool lets_us_choose_gpus = false;
  /// The user's --overlap: the step neither waits for resources nor takes any.
  bool overlap = false;
  /// Slurm has refused the step for resources that nobody uses. It gets --overlap, and we alone count it.
  bool forced = false;

  auto operator<=>(const Demand&) const = default;
};

/// How many of the GPUs in `left` it has the CPUs and the memory for.
std::int64_t usable_gpus(const Demand& demand, const Resources& left);

/// How many tasks fit on `node`, of which `left` is not in use.
int room(const Demand& demand, const Node& node, const Resources& left);

/// What `tasks` tasks take of `node`.
Resources usage(const Demand& demand, const Node& node, int tasks);

/// "4 CPUs a task, gpu:1 a node", or nothing for a task that needs just one CPU.
std::string describe_task(const Demand& demand);

}  // namespace steplace
