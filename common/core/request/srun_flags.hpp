#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/core/placement/demand.hpp"

namespace steplace {

/// The ranks that a --multi-prog file has programs for.
struct ProgramRanks {
  /// One more than the highest that it names.
  int named = 0;
  /// Whether it has a line for "*".
  bool has_rest = false;
};

/// Where Slurm's releases differ in deriving a task count. See `release.hpp`.
struct CountingRules {
  bool on_least_nodes = false;
  bool cpus_of_whole_job = false;
  bool gpus_of_each_node = false;
};

/// What Slurm's own options say of a step.
struct SrunFlags {
  /// -J, or else the program's name.
  std::string name;
  /// See `Request::command`.
  std::string command;
  /// A count that does not depend on the nodes: -n, typed or inherited, or that of --multi-prog. 0 if none.
  int tasks = 0;
  bool tasks_typed = false;
  std::optional<ProgramRanks> programs;
  /// Without such a count, so many for each node: --ntasks-per-node, or all of the threads that -B names.
  int tasks_for_each_node = 0;
  CountingRules counting;
  /// -N on the command line; 0 without.
  int min_nodes = 0;
  int max_nodes = 0;
  /// The node count that srun inherits from the job; 0 if none.
  int inherited_nodes = 0;
  /// The lower end of plain srun's range, typed or not; 0 if it has none.
  int least_nodes = 0;
  /// Whether srun has checked its options without that count. See `InheritedNodeCount`.
  bool nodes_set_aside = false;
  bool has_cpus_per_task = false;
  /// False too if srun has said that it ignores the option.
  bool tasks_per_node_typed = false;
  Demand demand;
  bool overcommit = false;
  /// --mem=0 or --mem-per-cpu=0.
  bool takes_no_memory = false;
  /// Otherwise the step gets what the job asked for.
  bool names_gres = false;
  /// --gpus: in all.
  int gpus = 0;
  /// --gres or --gpus-per-node.
  int gpus_per_node = 0;
  /// -w. Under `arbitrary` it has each rank's node.
  std::vector<std::string> node_list;
  std::vector<std::string> excluded;
  int relative = 0;
  std::string constraint;
  /// -m: "block:cyclic,pack".
  std::string distribution;
  /// Whether that says how ranks go across nodes, rather than leave it to srun's default.
  bool names_layout = false;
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
  /// srun's.
  std::string host;
  /// Its NodeName, by the environment. It may be another host's.
  std::string node_hint;
  /// See `starts_persistent_daemons`.
  bool persistent = false;
  /// The options that say how large the step is, for messages: "--ntasks=9".
  std::vector<std::string> sizing;

  /// To pack, srun makes a range of an inherited node count.
  [[nodiscard]] bool has_node_range() const { return min_nodes < max_nodes || (packs && min_nodes == 0); }
};

}  // namespace steplace
