#include "spank/allocator.hpp"

#include <cerrno>
#include <cstdlib>

#include "common/core/request/launchers.hpp"
#include "spank/node_half.hpp"
#include "spank/option_intake.hpp"

namespace steplace {
namespace {

/// The shell of salloc may be on a node of the job, and is in no step that could be followed.
void follow_from_shell(bool confine) {
  for (const char* name : kDaemonOnOwnNodeVariables) setenv(name, "1", 0);
  // Two mpiruns on one node would not have waited for each other.
  for (const char* name : {"OMPI_MCA_plm_slurm_args", "PRTE_MCA_plm_slurm_args"}) {
    setenv(name, "--overlap", 0);
  }
  for (const auto& [name, value] : kNoBindingVariables) {
    if (confine) setenv(name, value, 0);
  }
}

}  // namespace

void check_job_defaults(const Settings& settings) {
  const Options options = parse_options(option_intake().given());
  if (options.any()) settings.require_sound();
  check_node_half(settings, options);
  if (std::string_view(program_invocation_short_name) == "salloc" &&
      (options.confine || options.report_bindings)) {
    follow_from_shell(options.confine);
  }
}

}  // namespace steplace
