#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/placement/demand.hpp"

namespace steplace {

/// What Slurm's own options say of a step.
struct SrunFlags {
  /// -J, or else the program's name.
  std::string name;
  /// -n, from the command line or inherited; 0 if neither.
  int tasks = 0;
  bool tasks_typed = false;
  /// -N on the command line; 0 without.
  int min_nodes = 0;
  int max_nodes = 0;
  /// The node count that srun inherits from the job; 0 if none.
  int inherited_nodes = 0;
  bool has_cpus_per_task = false;
  Demand demand;
  bool overcommit = false;
  /// --gpus: in all.
  int gpus = 0;
  /// -w. Under `arbitrary` it has each rank's node.
  std::vector<std::string> node_list;
  std::vector<std::string> excluded;
  int relative = 0;
  std::string constraint;
  /// -m: "block:cyclic,pack".
  std::string distribution;
  /// Whether -m asks to fill one socket after the other.
  bool fills_sockets = false;
  /// See `deal`.
  int plane = 0;
  bool packs = false;
  /// What made the distribution `arbitrary`: "-m arbitrary" or "SLURM_HOSTFILE=…". Empty if it is not.
  std::string arbitrary;
  /// What --cpu-bind, --hint or the site binds tasks to: "cores", "none", a list of CPUs, or empty.
  std::string cpu_bind;
  int nice = 0;
  int minutes = 0;
  /// This host's NodeName, by the environment. It may be another host's.
  std::string node_hint;
  /// See `starts_persistent_daemons`.
  bool persistent = false;
};

}  // namespace steplace
