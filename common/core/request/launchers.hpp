#pragma once

// The programs of the MPI runtimes that are not ranks.

#include <array>
#include <string>
#include <utility>
#include <vector>

namespace steplace {

/// These stop the runtimes from binding by their own lights, which start at the node's first core. Hydra
/// binds only if a flag tells it to.
inline constexpr std::array<std::pair<const char*, const char*>, 4> kNoBindingVariables{
    {{"OMPI_MCA_hwloc_base_binding_policy", "none"},
     {"PRTE_MCA_hwloc_default_binding_policy", "none"},
     {"MV2_ENABLE_AFFINITY", "0"},
     {"MVP_ENABLE_AFFINITY", "0"}}};

/// With these, Open MPI starts a daemon on mpirun's own node too, so that no rank is left outside a step. Its
/// `seq` mapper does not work with them.
inline constexpr std::array<const char*, 2> kDaemonOnOwnNodeVariables{"OMPI_MCA_ras_base_launch_orted_on_hn",
                                                                      "PRTE_MCA_ras_base_launch_orted_on_hn"};

/// Whether `program`, a name without its folder, is one that an mpirun starts on each node.
bool is_launch_daemon(const std::string& program);

/// Whether it is the mpirun of Open MPI or Hydra, under any of its names.
bool is_mpirun(const std::string& program);

/// Whether it is such a daemon, an mpirun, or another program that starts ranks.
bool is_launcher(const std::string& program);

/// Whether a step's words start the daemons of a PRRTE DVM. Those stay for many launches, so they count as
/// --share-with=any.
bool starts_persistent_daemons(const std::vector<std::string>& words);

}  // namespace steplace
