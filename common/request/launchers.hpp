#pragma once

// The programs of the MPI runtimes that are not ranks.

#include <string>
#include <vector>

namespace steplace {

/// Whether `program`, a name without its folder, is one that an mpirun starts on each node.
bool is_launch_daemon(const std::string& program);

/// Whether it is such a daemon, or an mpirun itself.
bool is_launcher(const std::string& program);

/// Whether a step's words start the daemons of a PRRTE DVM. Those stay for many launches, so they count as
/// --share-with=any.
bool starts_persistent_daemons(const std::vector<std::string>& words);

}  // namespace steplace
