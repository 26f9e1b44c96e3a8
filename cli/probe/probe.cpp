#include "cli/probe/probe.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "cli/output/terminal.hpp"
#include "cli/probe/wire.hpp"
#include "cli/process/installation.hpp"
#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/process.hpp"
#include "common/base/text.hpp"
#include "common/core/placement/amounts.hpp"
#include "common/host_list/host_list.hpp"
#include "common/slurm/probe_step.hpp"

namespace steplace {
namespace {

constexpr Micros kQuietWait = 500 * kMillisecond;

/// srun would take the caller's job, task count, binding and output files for the probe's.
void keep_only_what_finds_slurm() {
  unset_variables({"SLURM", "_SLURM", "SRUN_", "SCONTROL_", "STEPLACE_", "HWLOC_"},
                  {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_SACK_SOCKET"});
  setenv(kProbeVariable, "1", 1);
  // Ctrl-C is for us. The probe ends when its streams close.
  setsid();
}

std::vector<std::string> srun_command(const controller::Job& job, int nodes, bool stays) {
  std::vector<std::string> words{"srun",
                                 formatted("--jobid={}", job.run.job),
                                 formatted("--job-name={}", kProbeStepName),
                                 formatted("--nodes={}", nodes),
                                 formatted("--ntasks={}", nodes),
                                 "--ntasks-per-node=1",
                                 "--overlap",
                                 "--whole",
                                 "--mem=0",
                                 "--gres=none",
                                 "--cpu-bind=none",
                                 "--mpi=none",
                                 "--chdir=/",
                                 "--immediate",
                                 "--no-kill",
                                 "--kill-on-bad-exit=0",
                                 "--wait=0",
                                 "--quiet",
                                 own_program(),
                                 "probe"};
  if (job.has_gpus) words.emplace_back("--gpus");
  if (stays) words.emplace_back("--stay");
  return words;
}

/// From the lines "Nodes=n[1-2] CPU_IDs=0-3 Mem=0 GRES=gpu:2(IDX:0-1)". libslurm has had no call for the CPUs
/// since 23.02.
std::map<std::string, JobShare> parse_shares(const std::vector<std::string>& lines, std::uint32_t job) {
  std::map<std::string, JobShare> ids;
  bool is_ours = false;
  for (const auto& line : lines) {
    const auto words = split(line, " =");
    // The answer may hold a whole array or heterogeneous job.
    if (words.size() >= 2 && words[0] == "JobId") is_ours = words[1] == std::to_string(job);
    if (!is_ours || words.size() < 4 || words[0] != "Nodes" || words[2] != "CPU_IDs") continue;
    const JobShare share{words[3], all_gpus(parse_gpu_indexes(words.back()))};
    for (const auto& node : expand_hosts(words[1])) ids[node] = share;
  }
  return ids;
}

}  // namespace

Probe::Probe(const controller::Job& job, bool stays)
    : nodes_(expand_hosts(job.nodes)),
      srun_(srun_command(job, length(nodes_), stays), keep_only_what_finds_slurm),
      scontrol_({"scontrol", "--details", "show", "job", std::to_string(job.run.job)},
                keep_only_what_finds_slurm) {
  scontrol_.finish();
  shares_ = parse_shares(scontrol_.take_lines(), job.run.job);
}

Probe::~Probe() {
  // srun takes as long to give up on a node as that takes to time out, and clears the step away by itself.
  if (has_stragglers_) {
    kill(srun_.pid(), SIGTERM);
  } else {
    srun_.finish();
  }
}

/// Slurm numbers CPUs in hwloc's order, and wraps round if a node claims more than it has.
void Probe::add_job_share(NodeView& view) {
  IdSet cpus;
  for (const int id : parse_id_list(shares_[view.node].cpu_ids)) {
    if (!view.topology.empty()) cpus.insert(view.topology[id % view.topology.size()].id);
  }
  view.job_gpus = shares_[view.node].gpus;
  view.job_cpus = cpus.empty() ? view.unbound_cpus : format_id_list(cpus);
}

Answers Probe::ask(Micros patience, bool shows_progress) {
  if (round_ > 0) srun_.write(formatted("{}\n", round_));
  AnswerReader reader(round_++);
  Answers answers;
  ProgressLine progress;
  const Micros start = now();
  while (answers.nodes.size() < nodes_.size() && now() < start + patience &&
         srun_.read(std::clamp<Micros>(start + patience - now(), 0, kQuietWait))) {
    for (const auto& line : srun_.take_lines()) {
      auto view = reader.take(line);
      if (!view) continue;
      add_job_share(*view);
      const std::string node = view->node;
      answers.nodes[node] = std::move(*view);
    }
    if (shows_progress && now() >= start + kQuietWait) {
      progress.show(
          formatted("{} of {} have answered", answers.nodes.size(), counted(length(nodes_), "node")));
    }
  }
  for (const auto& node : nodes_) {
    if (!answers.nodes.contains(node)) answers.unanswered.push_back(node);
  }
  if (const auto lines = srun_.take_error_lines(); trouble_.empty() && !lines.empty()) trouble_ = lines[0];
  has_stragglers_ = !answers.unanswered.empty();
  if (has_stragglers_) answers.trouble = trouble_;
  return answers;
}

}  // namespace steplace
