// The probe's task on a node: a hidden subcommand.

#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <thread>

#include "cli/command.hpp"
#include "cli/output/printing.hpp"
#include "cli/probe/wire.hpp"
#include "cli/process/piped_program.hpp"
#include "common/base/process.hpp"
#include "common/base/text.hpp"
#include "common/binding/local_records.hpp"
#include "common/binding/survey.hpp"
#include "common/slurm/site.hpp"

namespace steplace {
namespace {

struct ProbeOptions {
  bool stays = false;
  bool has_gpus = false;
};

/// A thread may have been caught in a brief moment of work. Only where that would matter is it worth a wait.
void confirm_busy_threads(const ProcFiles& proc, std::vector<Rank>& ranks) {
  for (int look = 0; look < 5 && !crowded_threads(ranks).empty(); ++look) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    for (Rank& rank : ranks) {
      for (Thread& thread : rank.threads) thread.busy = thread.busy && proc.is_runnable(thread);
    }
  }
}

/// A task that has cleaned its environment is known only to its slurmstepd.
void number_tasks(std::vector<Rank>& ranks) {
  std::map<std::string, std::map<int, int>> numbers;
  for (Rank& rank : ranks) {
    if (rank.rank != kUnknownRank || rank.launcher != 0 || rank.step < 0) continue;
    const auto [step, is_new] = numbers.try_emplace(full_id(rank.job, rank.step));
    if (is_new) {
      PipedProgram scontrol(
          {"scontrol", "listpids", step->first, environment("SLURMD_NODENAME").value_or("")});
      scontrol.finish();
      for (const auto& line : scontrol.take_lines()) {
        const auto words = split(line, " ");
        const auto pid = parse_int(words.front());
        if (pid) step->second[*pid] = parse_int(words.back()).value_or(kUnknownRank);
      }
    }
    if (step->second.contains(rank.task)) rank.rank = step->second[rank.task];
  }
}

int run_probe(const ProbeOptions& options) {
  // hwloc's plugins would load the drivers of every GPU.
  setenv("HWLOC_PLUGINS_PATH", "/dev/null", 1);
  const ProcFiles proc;
  NodeView view{.node = environment("SLURMD_NODENAME").value_or(this_host()),
                .topology = discover_topology(),
                .unbound_cpus = proc.cpus_allowed(getpid())};
  if (options.has_gpus) {
    site::read_slurm_conf();
    view.devices =
        LocalRecords(parse_int(environment("SLURM_JOB_ID").value_or("")).value_or(0), view.node).devices();
  }
  std::string round = "0";
  do {
    view.ranks = find_ranks(proc, proc.own_processes(), view.node, view.devices);
    confirm_busy_threads(proc, view.ranks);
    number_tasks(view.ranks);
    print_text(to_lines(view, parse_int(round).value_or(0)));
  } while (flush_output() && options.stays && std::getline(std::cin, round));
  return 0;
}

Command describe_command() {
  const auto options = std::make_shared<ProbeOptions>();
  return {.name = "probe",
          .group = Group::hidden,
          .help = "Describe this node's ranks, for 'steplace report'",
          .examples = {"steplace probe"},
          .parameters = {{"--stay", &options->stays, "Answer again for each line of input"},
                         {"--gpus", &options->has_gpus, "Look for GPUs and network cards too"}},
          .run = calling(run_probe, options)};
}

const Registration kRegistration(describe_command);

}  // namespace
}  // namespace steplace
