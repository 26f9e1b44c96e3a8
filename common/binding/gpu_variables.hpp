#pragma once

// The variables that tell a program its GPUs. GPUs go by Slurm's indexes here, which the vendors' variables
// have only if devices are not constrained.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/binding/devices.hpp"
#include "common/binding/proc_files.hpp"

namespace steplace {

/// "0,2,3". It ends at an entry that is no index.
std::vector<int> parse_indexes(const std::string& list);

/// Those that Slurm, or the plugin, has given the task that the process is under.
IdSet gpus_at_launch(const Variables& variables);

/// Where devices are constrained, Slurm tells a task that is bound to some of its step's GPUs that it has the
/// first ones. Only the task itself can find out which it has.
bool has_untrue_gpus(const Variables& variables, const Devices& devices);

/// Those that its program sees, after whatever has changed the variables since.
IdSet visible_gpus(const Variables& variables, const Devices& devices);

using FindVariable = std::function<std::optional<std::string>(const char* name)>;

/// The variables to set so that a process has only `gpus` of those that Slurm has given it. Its step has
/// `of_step` on the node.
std::map<std::string, std::string> variables_for(const IdSet& gpus, int of_step, const FindVariable& find,
                                                 const Devices& devices);

/// Whether its step has no other GPUs on the node, or has options that give several tasks one GPU.
bool may_share_gpus(const Variables& variables, const IdSet& gpus);

}  // namespace steplace
