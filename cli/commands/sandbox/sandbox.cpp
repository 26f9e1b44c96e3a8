#include "cli/commands/sandbox/sandbox.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <cstdio>

#include "cli/command.hpp"
#include "cli/commands/sandbox/cluster.hpp"
#include "cli/commands/sandbox/configuration.hpp"
#include "cli/commands/sandbox/isolation.hpp"
#include "cli/process/children.hpp"
#include "cli/process/installation.hpp"
#include "common/base/background.hpp"
#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/process.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

/// A real job's variables would point Slurm's commands at that job, and its cluster.
void reset_environment(const std::string& program_folder) {
  unset_variables({"SLURM", "SRUN_", "SBATCH_", "SALLOC_", "SQUEUE_", "SINFO_", "SCANCEL_", "SCONTROL_",
                   "_SLURM_SPANK_"});
  setenv("SLURM_CONF", sandbox_path("slurm.conf").c_str(), 1);
  setenv("STEPLACE_SANDBOX", sandbox_path("").c_str(), 1);
  setenv("PATH", (program_folder + ":" + environment("PATH").value_or("/usr/bin:/bin")).c_str(), 1);
}

/// The first process of the sandbox. When it ends, the kernel ends all the others and drops their mounts.
int be_init(const SandboxOptions& options, const Configuration& configuration,
            const std::string& program_folder) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  reset_environment(program_folder);
  furnish(configuration);
  start_cluster(configuration);

  auto command = options.command;
  if (command.empty()) {
    std::fputs(formatted("steplace sandbox: {} up. Try 'salloc -N{}', then srun. 'exit' removes it all.\n",
                         counted(options.nodes, "node"), options.nodes)
                   .c_str(),
               stderr);
    command = {environment("SHELL").value_or("/bin/sh")};
  }
  return attend(spawn([&] { return execute(command); }));
}

int run_sandbox(const SandboxOptions& options) {
  const std::string program_folder = parent_of(own_program());
  const std::string plugin = own_plugin();
  if (!options.no_plugin && access(plugin.c_str(), R_OK) != 0) {
    fail("cannot read the plugin at {}; install steplace with cmake --install", plugin);
  }
  const Configuration configuration = configure(options, plugin);
  require_slurm_programs();

  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  enter_namespaces();
  const BlockedSignals for_attend;
  const int status = attend(spawn([&] { return be_init(options, configuration, program_folder); }));
  // A shell inside cannot name our process group, so it cannot hand the terminal back.
  if (foreground == getpgrp()) tcsetpgrp(STDIN_FILENO, foreground);
  return status;
}

Command describe_command() {
  const auto options = std::make_shared<SandboxOptions>();
  return {.name = "sandbox",
          .group = Group::set_up,
          .help = "Run a command or a shell in a private Slurm that has the plugin",
          .examples = {"steplace sandbox",
                       "steplace sandbox -N3 --cpus 2,8,4 -- salloc -N3 --exclusive ./steps.sh"},
          .parameters = {{"-N,--nodes", &options->nodes, "How many nodes", 1, kMostSandboxNodes},
                         {"-c,--cpus", &options->sizes,
                          "Each node's size in turn: CPUS or SOCKETS:CORES:THREADS, with commas"},
                         {"--memory", &options->memory_mb, "Each node's memory, in MB", 1, 1 << 30},
                         {"--gpus", &options->gpus, "Make-believe GPUs on each node: 4, or a100:2,v100:2"},
                         {"--host-prefix", &options->host_prefix,
                          "Host names are this and the NodeName: 'h-' gives h-n1"},
                         {"--conf", &options->conf_lines, "A line for slurm.conf; may be repeated"},
                         {"--plugin-arg", &options->plugin_arguments,
                          "A key=value for the plugin; may be repeated"},
                         {"--no-plugin", &options->no_plugin, "Leave the plugin out, to see plain Slurm"},
                         {"command", &options->command, "What to run, after --. Default: your shell"}},
          .run = calling(run_sandbox, options)};
}

const Registration kRegistration(describe_command);

}  // namespace
}  // namespace steplace
