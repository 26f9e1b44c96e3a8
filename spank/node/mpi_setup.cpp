#include "spank/node/mpi_setup.hpp"

#include "spank/task_setup.hpp"

namespace steplace {
namespace {

constexpr const char* kJobNodes = "SLURM_JOB_NODELIST";
constexpr const char* kTrueJobNodes = "SLURM_STEPLACE_JOB_NODES";

std::optional<std::string> take_variable(spank_t spank, const char* name) {
  auto value = step_variable(spank, name);
  if (value) spank_unsetenv(spank, name);
  return value;
}

/// Before 24.05, pmi2 tells MPICH that each rank of an `arbitrary` step is alone on its node.
void mend_pmi2_mapping(spank_t spank) {
  constexpr const char* kSlurmsMapping = "SLURM_PMI2_PROC_MAPPING";
  const auto mapping = take_variable(spank, kPmiMappingVariable);
  if (mapping && step_variable(spank, kSlurmsMapping))
    spank_setenv(spank, kSlurmsMapping, mapping->c_str(), 1);
}

/// When two nodes' first messages cross, pmix picks the one to connect by comparing an index in the job with
/// one in the step. Where those differ it may pick neither, and MPI_Init hangs. It uses the job's list only
/// to number the nodes.
void give_pmix_one_numbering(spank_t spank) {
  if (!take_variable(spank, kSteeredVariable) || !step_variable(spank, "SLURM_PMIX_MAPPING_SERV")) return;
  const auto job_nodes = step_variable(spank, kJobNodes);
  const auto step_nodes = step_variable(spank, "SLURM_STEP_NODELIST");
  if (!job_nodes || !step_nodes) return;
  spank_setenv(spank, kTrueJobNodes, job_nodes->c_str(), 1);
  spank_setenv(spank, kJobNodes, step_nodes->c_str(), 1);
}

}  // namespace

void before_mpi_setup(spank_t spank) {
  mend_pmi2_mapping(spank);
  give_pmix_one_numbering(spank);
}

void after_mpi_setup(spank_t spank) {
  if (const auto nodes = take_variable(spank, kTrueJobNodes))
    spank_setenv(spank, kJobNodes, nodes->c_str(), 1);
}

}  // namespace steplace
