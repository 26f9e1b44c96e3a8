#include <CLI/CLI.hpp>
#include <cstdio>
#include <functional>

#include "cli/report.hpp"
#include "cli/requeue.hpp"
#include "cli/sandbox/sandbox.hpp"
#include "cli/status.hpp"
#include "cli/why.hpp"
#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/slurm/site.hpp"

namespace steplace {
namespace {

constexpr int kErrorStatus = 2;

constexpr const char* kJobHelp =
    "A job (4711, 4711_3, 4711+1) or one of its steps (4711.2, 4711.sim). Default: this job, else your "
    "newest";

constexpr const char* kExamples = R"(Examples:
  srun --node-exclusive -n1 -c8 ./sim &    a step with nodes of its own; it queues for them
  srun --rank0=n3 ./app                    rank 0 on n3
  steplace status                          who holds which node, and who waits
  steplace why sim                         what the step 'sim' is waiting for
  steplace report 4711 --json              each task's real CPUs
  steplace sandbox -- salloc -N4           try it all on this machine

'srun --help' lists the options for steps, and 'steplace COMMAND --help' those of a command.)";

/// Adds a subcommand that runs `run` on its own options, and returns both for the caller to declare those.
template <typename Options>
std::pair<CLI::App*, Options*> add_command(CLI::App& app, int& status, const char* name, const char* help,
                                           int (*run)(const Options&), const char* examples) {
  auto options = std::make_shared<Options>();
  CLI::App* command = app.add_subcommand(name, help);
  command->footer(std::string("Examples:\n") + examples);
  command->callback([options, run, &status] { status = run(*options); });
  return {command, options.get()};
}

void add_status(CLI::App& app, int& status) {
  const auto [command, options] =
      add_command(app, status, "status", "Show who holds each node, and the queue", run_status,
                  "  steplace status\n  steplace status 4711 --all --json");
  command->add_option("job", options->target, kJobHelp);
  command->add_flag("-a,--all", options->all, "Add the steps that have ended");
  command->add_flag("--json", options->json, "Print JSON");
}

void add_why(CLI::App& app, int& status) {
  const auto [command, options] =
      add_command(app, status, "why", "Show what a waiting step needs, and the steps that block it", run_why,
                  "  steplace why sim\n  steplace why 4711.sim");
  command->add_option("step", options->step, "A step's name or id, or JOB.STEP. Default: every waiting step");
  command->add_flag("--json", options->json, "Print JSON");
}

void add_report(CLI::App& app, int& status) {
  const auto [command, options] =
      add_command(app, status, "report", "Show each task's Cpus_allowed, as cores, sockets and NUMA nodes",
                  run_report, "  steplace report\n  steplace report 4711.2 --json");
  command->add_option("job", options->target, kJobHelp);
  command->add_flag("--json", options->json, "Print JSON");
}

void add_requeue(CLI::App& app, int& status) {
  const auto [command, options] =
      add_command(app, status, "requeue", "Requeue a batch job onto the nodes it has now", run_requeue,
                  "  steplace requeue 4711");
  command->add_option("job", options->job, "A job. Default: this one");
}

void add_sandbox(CLI::App& app, int& status) {
  const auto [command, options] = add_command(
      app, status, "sandbox", "Run a command or a shell in a private Slurm that has the plugin", run_sandbox,
      "  steplace sandbox\n  steplace sandbox -N3 --cpus 2,8,4 -- salloc -N3 --exclusive ./steps.sh");
  command->add_option("-N,--nodes", options->nodes, "How many nodes")
      ->check(CLI::Range(1, kMostSandboxNodes))
      ->capture_default_str();
  command
      ->add_option("-c,--cpus", options->sizes,
                   "Each node's size in turn: CPUS or SOCKETS:CORES:THREADS, with commas")
      ->capture_default_str();
  command->add_option("--memory", options->memory_mb, "Each node's memory, in MB")
      ->check(CLI::Range(1, 1 << 30))
      ->capture_default_str();
  command->add_option("--gpus", options->gpus, "Make-believe GPUs on each node")->check(CLI::Range(0, 64));
  command->add_option("--host-prefix", options->host_prefix,
                      "Host names are this and the NodeName: 'h-' gives h-n1");
  command->add_option("--conf", options->conf_lines, "A line for slurm.conf; may be repeated")
      ->allow_extra_args(false);
  command
      ->add_option("--plugin-arg", options->plugin_arguments, "A key=value for the plugin; may be repeated")
      ->allow_extra_args(false);
  command->add_flag("--no-plugin", options->no_plugin, "Leave the plugin out, to see plain Slurm");
  command->add_option("command", options->command, "What to run, after --. Default: your shell");
  command->positionals_at_end();
}

int run(int count, char** words) {
  CLI::App app("steplace: exclusive nodes, a fair queue and rank placement for the steps of a Slurm job.",
               "steplace");
  app.set_version_flag("-V,--version",
                       formatted("steplace {} (for Slurm {})", STEPLACE_VERSION, site::slurm_series()));
  app.require_subcommand(0, 1);
  int status = 0;
  for (const auto add : {add_status, add_why, add_report, add_requeue, add_sandbox}) add(app, status);
  app.footer(kExamples);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty() && count > 1) {
      fail("'{}' is not a command; see 'steplace --help'", words[1]);
    }
    fail("{}; see 'steplace --help'", error.what());
  }
  if (app.get_subcommands().empty()) fail("name a command, such as 'steplace status'; see 'steplace --help'");
  if (std::fflush(stdout) != 0) fail("cannot write the output: {}", errno_text());
  return status;
}

}  // namespace
}  // namespace steplace

int main(int count, char** words) {
  try {
    return steplace::run(count, words);
  } catch (const std::exception& error) {
    std::fputs(("steplace: " + steplace::printable(error.what()) + "\n").c_str(), stderr);
    return steplace::kErrorStatus;
  }
}
