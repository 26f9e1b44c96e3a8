// Preloaded into srun, it makes the request that $FAILING_CALL names fail as if the controller were out of
// reach.

#include <dlfcn.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#include <cerrno>
#include <cstdlib>
#include <string_view>

namespace {

template <typename Result, typename... Arguments>
Result call_or_fail(const char* name, Result failure, Arguments... arguments) {
  const char* failing = std::getenv("FAILING_CALL");
  if (failing == nullptr || std::string_view(failing) != name) {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
  }
  errno = SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR;
  return failure;
}

}  // namespace

extern "C" {

slurm_step_layout_t* slurm_job_step_layout_get(slurm_step_id_t* step_id) {
  return call_or_fail<slurm_step_layout_t*>("slurm_job_step_layout_get", nullptr, step_id);
}

int slurm_load_node(time_t update_time, node_info_msg_t** resp, uint16_t show_flags) {
  return call_or_fail("slurm_load_node", SLURM_ERROR, update_time, resp, show_flags);
}
}
