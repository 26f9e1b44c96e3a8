#include "spank/node_half.hpp"

#include "common/base/error.hpp"
#include "common/slurm/site.hpp"
#include "spank/srun/srun_options.hpp"

namespace steplace {
namespace {

[[noreturn]] void refuse(const char* need, const char* way_out) {
  fail("{} needs the plugin on the nodes, which only an administrator can install; {}", need, way_out);
}

}  // namespace

void check_node_half(const Settings& settings, const Options& options) {
  if (settings.node_half) return;
  if (options.report_bindings) refuse("--report-bindings", "use 'steplace report' while the step runs");
  if (options.confine) refuse("--confine", "give mpirun '--bind-to none' instead");
}

void check_without_node_half(Binder wanted, bool arbitrary) {
  if (wanted != Binder::slurm && site::binds_tasks()) {
    refuse("binding this step's tasks", "give --cpu-bind=none to run them unbound");
  }
  // Before 24.05, pmi2 then tells MPICH that each rank is alone on its node, and only the nodes can mend
  // that.
  if (arbitrary && site::slurm_series() < "24.05" &&
      srun::value("mpi").value_or(site::default_mpi()) == "pmi2") {
    refuse("--mpi=pmi2 with this rank map", "give --mpi=pmix, or --mpi=none if the program uses no MPI");
  }
}

}  // namespace steplace
