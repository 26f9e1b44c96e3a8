#include "spank/node/slurmd.hpp"

#include "common/base/error.hpp"
#include "common/base/process.hpp"
#include "common/base/text.hpp"
#include "common/slurm/release.hpp"

namespace steplace::slurmd {

std::string node_name() {
  // This is slurmstepd's own environment, not the step's.
  return environment("SLURMD_NODENAME").value_or(this_host());
}

std::string spool_folder() {
  if (slurm_conf.slurmd_spooldir == nullptr) fail("slurmstepd does not say where SlurmdSpoolDir is");
  std::string folder = slurm_conf.slurmd_spooldir;
  if (const auto at = folder.find("%h"); at != std::string::npos) folder.replace(at, 2, this_host());
  if (const auto at = folder.find("%n"); at != std::string::npos) folder.replace(at, 2, node_name());
  return folder;
}

bool is_ordinary_step(std::uint32_t id) {
  return id <= SLURM_MAX_NORMAL_STEP_ID;
}

}  // namespace steplace::slurmd
