#include "cli/commands/launch/launcher_settings.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cli/commands/launch/host_formats.hpp"
#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/binding/gpu_variables.hpp"
#include "common/core/markers.hpp"
#include "common/core/request/launchers.hpp"
#include "common/core/request/options.hpp"
#include "common/host_list/host_list.hpp"
#include "common/slurm/ancestry.hpp"

namespace steplace {
namespace {

/// The kernel takes no variable or argument over 128 kB.
constexpr std::size_t kLongestVariable = 120'000;

void set(const std::string& name, const std::string& value) {
  setenv(name.c_str(), value.c_str(), 1);
}

std::vector<std::string> in_job_order(std::vector<std::string> nodes) {
  std::map<std::string, std::size_t> places;
  for (const auto& node : expand_hosts(environment("SLURM_JOB_NODELIST").value_or(""))) {
    places.emplace(node, places.size());
  }
  std::stable_sort(nodes.begin(), nodes.end(),
                   [&](const auto& one, const auto& other) { return places[one] < places[other]; });
  return nodes;
}

/// The script in `launch_folder` for this program, if it has one.
std::optional<std::string> stand_in_for(const std::string& program) {
  const std::string name = base_name(program);
  if (name == "prun") return name;
  return is_mpirun(name) ? std::optional("mpirun") : std::nullopt;
}

}  // namespace

LauncherSettings::LauncherSettings(Holding holding)
    : holding_(std::move(holding)),
      rank_file_(keep_file(rank_lines(holding_.map))),
      run_file_(keep_file(run_lines(holding_.map))) {}

std::string LauncherSettings::keep_file(const std::string& content) {
  const Descriptor& file = files_.emplace_back(memfd_create("hosts", MFD_CLOEXEC));
  if (!file) fail("cannot make a host file: {}", errno_text());
  std::string path = formatted("/proc/{}/fd/{}", getpid(), file.get());
  File::open(path, O_WRONLY).write(content);
  return path;
}

/// As a task of the step would see it. Open MPI takes its nodes and slots from here.
void LauncherSettings::describe_step() const {
  std::vector<std::string> nodes;
  std::map<std::string, int> tasks;
  for (const NamedRun& run : holding_.map) {
    if (!tasks.contains(run.node)) nodes.push_back(run.node);
    tasks[run.node] += run.tasks;
  }
  set(kStepMarker, holding_.step);
  set("STEPLACE_RANK0_NODE", nodes.at(0));
  set("STEPLACE_NODES", fold_hosts(nodes));

  // Open MPI takes the daemon on Slurm's k-th node for the one that it meant for the k-th of this list.
  nodes = in_job_order(nodes);
  std::vector<std::string> counts;
  counts.reserve(nodes.size());
  for (const auto& node : nodes) counts.push_back(std::to_string(tasks[node]));
  set("SLURM_NODELIST", fold_hosts(nodes));
  set("SLURM_TASKS_PER_NODE", join(counts, ","));
  for (const char* name : {"SLURM_NNODES", "SLURM_JOB_NUM_NODES"}) set(name, std::to_string(nodes.size()));
  for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS"}) {
    set(name, std::to_string(rank_hosts(holding_.map).size()));
  }
  for (const char* name : {"SLURM_NTASKS_PER_NODE", "SLURM_HOSTFILE"}) unsetenv(name);

  // The options were for the holder. The launcher's daemons run beside it, and beside each other.
  for (const auto& spec : kOptionSpecs) unsetenv(variable_of(spec.name).c_str());
  set(variable_of("node-exclusive"), "no");
  set("SLURM_OVERLAP", "1");
}

/// For the ranks that Open MPI starts on this host, which are in no step.
void LauncherSettings::keep_to_gpus() const {
  const auto here = holding_.gpus.find(environment("SLURMD_NODENAME").value_or(""));
  if (here == holding_.gpus.end() || !environment("SLURM_GPUS_ON_NODE")) return;
  const auto find = [](const char* name) { return environment(name); };
  const Devices devices = environment("ROCR_VISIBLE_DEVICES") ? discover_devices({}, false) : Devices{};
  for (const auto& [name, value] : variables_for(here->second, length(here->second), find, devices))
    set(name, value);
}

Words LauncherSettings::apply(Words command) const {
  describe_step();
  keep_to_gpus();
  set("OMPI_MCA_orte_default_hostfile", rank_file_);
  set("OMPI_MCA_rmaps_base_mapping_policy", "seq");
  set("PRTE_MCA_prte_default_hostfile", rank_file_);
  set("PRTE_MCA_rmaps_default_mapping_policy", "seq");

  set("HYDRA_HOST_FILE", run_file_);
  set("HYDRA_RMK", "user");
  set("HYDRA_LAUNCHER", "rsh");
  set("HYDRA_LAUNCHER_EXEC", launch_folder() + "/srun-rsh");
  set("HYDRA_LAUNCHER_AUTOFORK", "0");
  // Slurm sets these from 23.11, and Hydra would hand the arguments to our remote shell.
  for (const char* name : {"HYDRA_BOOTSTRAP", "HYDRA_LAUNCHER_EXTRA_ARGS"}) unsetenv(name);

  const std::string hosts = join(rank_hosts(holding_.map), ",");
  if (hosts.size() <= kLongestVariable) set("STEPLACE_RANK_HOSTS", hosts);
  set("PATH", launch_folder() + ":" + environment("PATH").value_or("/usr/bin:/bin"));
  if (const auto script = stand_in_for(command.at(0))) {
    set("STEPLACE_LAUNCHER", std::exchange(command[0], launch_folder() + "/" + *script));
  }

  for (const char* name : kDaemonOnOwnNodeVariables) unsetenv(name);
  if (!holding_.way_to_follow.empty()) set(kFollowMarker, holding_.way_to_follow);
  for (const auto& [name, value] : kNoBindingVariables) {
    if (holding_.way_to_follow == kFollowToConfine) setenv(name, value, 0);
  }
  return command;
}

}  // namespace steplace
