#include "common/binding/survey.hpp"

#include <array>
#include <tuple>

#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/binding/gpu_variables.hpp"
#include "common/core/markers.hpp"
#include "common/core/request/launchers.hpp"
#include "common/slurm/probe_step.hpp"

namespace steplace {
namespace {

/// A program that a batch script runs by itself counts once it has worked for this many clock ticks.
constexpr std::int64_t kRealWork = 50;

constexpr std::size_t kLongestValue = 40;

bool is_wrapper(const std::string& name) {
  constexpr std::array<std::string_view, 19> kWrappers{
      "sh",    "bash",   "dash", "zsh",   "ksh",    "csh",    "tcsh",    "fish", "slurm_script", "time",
      "xargs", "strace", "perf", "flock", "script", "setsid", "timeout", "gdb",  "starter-suid"};
  return contains(kWrappers, name);
}

/// The command, the probe, the follower, or a task that the plugin has yet to let start.
bool is_ours(const std::string& name) {
  return name == "steplace" || name.starts_with("steplace-") || name == "slurmstepd";
}

struct RankVariables {
  const char* rank;
  const char* local_rank;
  const char* local_size;
};

/// By the launcher, as a rank also inherits the variables of whatever launched that.
RankVariables variables_of(const std::string& launcher) {
  if (launcher.starts_with("hydra")) return {"PMI_RANK", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"};
  if (launcher == "mpispawn") {
    return {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"};
  }
  return {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"};
}

/// What the plugin has noted, or else the mask that Slurm tells the task of.
std::string cpus_at_launch(const Variables& variables, int pid) {
  const auto noted = split(variables.text(kLaunchMarker).value_or(""), ":");
  if (noted.size() == 2 && parse_int(noted[0]) == pid) return noted[1];
  const auto masks = split(variables.text("SLURM_CPU_BIND_LIST").value_or(""), ",");
  const int task = variables.number("SLURM_LOCALID").value_or(-1);
  if (masks.empty() || task < 0 || variables.text("SLURM_CPU_BIND_TYPE") != "mask_cpu:") return "";
  return format_id_list(parse_hex_mask(masks[task % masks.size()]));
}

/// The vendors' own variables beat the standard ones, and OMP_PLACES alone binds too.
std::string thread_binder_in(const Variables& variables) {
  for (const char* name : {"GOMP_CPU_AFFINITY", "KMP_AFFINITY", "OMP_PROC_BIND", "OMP_PLACES"}) {
    const auto value = variables.text(name);
    if (!value) continue;
    const bool binds =
        !contains(std::array<std::string_view, 4>{"", "false", "none", "disabled"}, lower(*value));
    return binds ? formatted("{}={}", name, abridged(*value, kLongestValue)) : "";
  }
  return "";
}

/// Where in a job a process is.
struct Place {
  std::uint32_t job = 0;
  int step = kShellStep;
  int task = 0;
  /// Whether the step is there for whatever the job starts on the node: the batch step, or a daemon's.
  bool is_job_wide = true;
};

class Survey {
 public:
  Survey(const ProcFiles& proc, const ProcessTable& processes, std::string node, const Devices& devices)
      : proc_(&proc), processes_(&processes), devices_(&devices), node_(std::move(node)) {
    for (const auto& [pid, process] : processes) {
      children_.emplace(processes.contains(process.parent) ? process.parent : 0, &process);
    }
  }

  std::vector<Rank> ranks() && {
    for (const ProcessEntry* top : children_of(0)) visit_outside(*top);
    const auto order = [&](const Rank& rank) {
      return std::tuple(rank.launcher != 0 ? processes_->at(rank.launcher).started : 0, rank.launcher,
                        rank.job, rank.step, rank.rank, rank.started, rank.root);
    };
    std::sort(ranks_.begin(), ranks_.end(),
              [&](const Rank& a, const Rank& b) { return order(a) < order(b); });
    return std::move(ranks_);
  }

 private:
  using Processes = std::vector<const ProcessEntry*>;

  [[nodiscard]] Processes children_of(int pid) const {
    Processes found;
    for (auto [at, end] = children_.equal_range(pid); at != end; ++at) found.push_back(at->second);
    return found;
  }

  /// A process with no slurmstepd in sight above it: /proc may hide that, a daemon may have left its parent,
  /// and the shell of salloc has none.
  void visit_outside(const ProcessEntry& process) {
    if (process.name == "slurmstepd") return visit_step(process);
    const bool is_top = !processes_->contains(process.parent);
    if (is_top || (is_launcher(process.name) && process.name != "srun")) {
      const Variables variables = proc_->variables(process.pid);
      Place place{static_cast<std::uint32_t>(variables.number("SLURM_JOB_ID").value_or(0))};
      const bool is_task =
          variables.number("SLURM_TASK_PID") == process.pid && variables.text("SLURMD_NODENAME");
      if (variables.text("SLURMD_NODENAME")) {
        place.step = variables.number("SLURM_STEP_ID").value_or(kBatchStep);
      }
      if (place.job != 0 && is_task) return visit_task(process, place);
      if (place.job != 0 && is_launcher(process.name)) {
        if (!proc_->is_on_other_node(process.pid)) visit_launcher(process, place);
        return;
      }
    }
    for (const ProcessEntry* child : children_of(process.pid)) visit_outside(*child);
  }

  void visit_step(const ProcessEntry& daemon) {
    const std::string title = proc_->title(daemon.pid);
    const auto id = step_of_title(title);
    for (const ProcessEntry* task : children_of(daemon.pid)) {
      if (!id) {
        visit_outside(*task);
      } else if (const auto own_title = proc_->title(task->pid); !own_title.empty() && own_title != title) {
        // Until it has executed its program, a task is a copy of the daemon with the name of one of its
        // threads.
        visit_task(*task, {id->job, id->step});
      }
    }
  }

  void visit_task(const ProcessEntry& task, Place place) {
    const Variables variables = proc_->variables(task.pid);
    const auto node = variables.text("SLURMD_NODENAME");
    if (node ? node != node_ : proc_->is_on_other_node(task.pid)) return;
    if (variables.text(kHolderMarker) || variables.text(kProbeVariable)) return;
    place.task = task.pid;
    place.is_job_wide = place.step < 0 || is_launch_daemon(task.name);
    if (place.step < 0) return visit_script(task, place);
    if (Rank* rank = add_rank(task, place, variables)) {
      rank->rank = variables.number("SLURM_PROCID").value_or(kUnknownRank);
      rank->local_rank = variables.number("SLURM_LOCALID").value_or(kUnknownRank);
      rank->cpus_at_launch = cpus_at_launch(variables, task.pid);
      rank->cpus_per_task = variables.number("SLURM_CPUS_PER_TASK").value_or(1);
      rank->overcommits = variables.text("SLURM_OVERCOMMIT").has_value();
    }
  }

  void visit_script(const ProcessEntry& process, const Place& place) {
    if (is_launcher(process.name)) return visit_launcher(process, place);
    if (process.state == 'R' && process.ticks >= kRealWork && !is_wrapper(process.name) &&
        !is_ours(process.name)) {
      add_rank(process, place, proc_->variables(process.pid));
      return;
    }
    for (const ProcessEntry* child : children_of(process.pid)) visit_script(*child, place);
  }

  void visit_launcher(const ProcessEntry& launcher, const Place& place) {
    const RankVariables names = variables_of(launcher.name);
    for (const ProcessEntry* child : children_of(launcher.pid)) {
      // While it executes its program, a process has neither words nor variables.
      if (proc_->title(child->pid).empty()) continue;
      const Variables variables = proc_->variables(child->pid);
      auto number = variables.number(names.rank);
      if (!number && launcher.name.starts_with("prte")) number = variables.number("PMIX_RANK");
      // What else a launcher starts, such as ssh, has the launcher's environment, and never a cleaned one.
      if (!number && (variables.text("SLURM_JOB_ID") || launcher.name == "srun")) {
        visit_script(*child, place);
      } else if (Rank* rank = add_rank(*child, place, variables)) {
        rank->rank = number.value_or(kUnknownRank);
        rank->launcher = launcher.pid;
        rank->is_by_hydra = launcher.name.starts_with("hydra");
        rank->local_rank = variables.number(names.local_rank).value_or(kUnknownRank);
        rank->local_size = variables.number(names.local_size).value_or(0);
        rank->shares_the_job = place.is_job_wide && variables.text(kFollowMarker) == kFollowToConfine;
      }
    }
  }

  /// The processes of one rank, the upper ones first, and the launchers among them.
  void gather(const ProcessEntry& process, Processes& members, Processes& launchers) const {
    if (is_launcher(process.name)) return launchers.push_back(&process);
    if (!is_ours(process.name)) members.push_back(&process);
    for (const ProcessEntry* child : children_of(process.pid)) gather(*child, members, launchers);
  }

  /// A script's process has the script's name, so a shell is known by its first word.
  [[nodiscard]] bool only_wraps(const ProcessEntry& process) const {
    if (is_wrapper(process.name)) return true;
    if (!children_.contains(process.pid)) return false;
    const std::string title = proc_->title(process.pid);
    const std::string program = title.substr(0, title.find(' '));
    return is_wrapper(program.substr(program.rfind('/') + 1));
  }

  /// Null if `root` is no rank after all, but only drives launches of its own.
  Rank* add_rank(const ProcessEntry& root, const Place& place, const Variables& variables) {
    Processes members;
    Processes launchers;
    gather(root, members, launchers);
    for (const ProcessEntry* launcher : launchers) visit_launcher(*launcher, place);
    if (members.empty()) return nullptr;
    const auto weight = [&](const ProcessEntry* some) { return std::pair(!only_wraps(*some), some->ticks); };
    const ProcessEntry& worker = **std::max_element(
        members.begin(), members.end(), [&](const auto* a, const auto* b) { return weight(a) < weight(b); });
    // An Open MPI program that is run by itself starts a daemon, and is a rank all the same.
    const bool drives = any_of(
        launchers, [](const auto* some) { return !is_launch_daemon(some->name) && some->name != "prte"; });
    if (drives && (worker.state != 'R' || worker.ticks < kRealWork)) return nullptr;

    Rank rank{.job = place.job,
              .step = place.step,
              .pid = worker.pid,
              .program = worker.name,
              .root = root.pid,
              .started = root.started,
              .task = place.task,
              .mems_allowed = proc_->mems_allowed(worker.pid),
              .stopped = worker.state == 'T',
              .threads = proc_->threads(worker)};
    // A wrapper's short-lived child may have ended since the table was read.
    if (rank.threads.empty() && &worker != &root) {
      std::tie(rank.pid, rank.program, rank.mems_allowed, rank.threads) =
          std::tuple(root.pid, root.name, proc_->mems_allowed(root.pid), proc_->threads(root));
    }
    if (rank.threads.empty()) return nullptr;
    const Variables& own = rank.pid == root.pid ? variables : proc_->variables(rank.pid);
    describe_threads(rank, members);
    rank.thread_binder = thread_binder_in(own);
    // A process has no variables while it starts or ends, as a script's short-lived child often does.
    describe_gpus(rank, members, own.text("SLURM_JOB_ID") ? own : variables);
    return &ranks_.emplace_back(std::move(rank));
  }

  void describe_threads(Rank& rank, const Processes& members) const {
    rank.cpus_allowed = rank.threads[0].cpus;
    if (any_of(rank.threads, [&](const Thread& thread) { return thread.cpus != rank.cpus_allowed; })) {
      IdSet cpus;
      for (const Thread& thread : rank.threads) add_all(cpus, parse_id_list(thread.cpus));
      rank.cpus_allowed = format_id_list(cpus);
    }
    for (const ProcessEntry* member : members) {
      if (member->pid == rank.pid) continue;
      for (Thread& thread : proc_->threads(*member)) rank.threads.push_back(std::move(thread));
    }
  }

  void describe_gpus(Rank& rank, const Processes& members, const Variables& variables) const {
    IdSet open;
    for (const ProcessEntry* member : devices_->gpus.empty() ? Processes{} : members) {
      add_all(open, devices_->gpus_among(proc_->open_files(member->pid)));
    }
    rank.open_gpus = format_id_list(open);
    if (has_untrue_gpus(variables, *devices_)) {
      // It can open no others.
      rank.gpus = rank.gpus_at_launch = rank.open_gpus;
      rank.has_unknown_gpus = open.size() < gpus_at_launch(variables).size();
      rank.may_share_gpus = may_share_gpus(variables, gpus_at_launch(variables));
      return;
    }
    const IdSet visible = visible_gpus(variables, *devices_);
    rank.gpus = format_id_list(visible);
    rank.gpus_at_launch = format_id_list(gpus_at_launch(variables));
    rank.may_share_gpus = !visible.empty() && may_share_gpus(variables, visible);
  }

  const ProcFiles* proc_;
  const ProcessTable* processes_;
  const Devices* devices_;
  std::string node_;
  std::multimap<int, const ProcessEntry*> children_;
  std::vector<Rank> ranks_;
};

}  // namespace

std::vector<Rank> find_ranks(const ProcFiles& proc, const ProcessTable& processes, const std::string& node,
                             const Devices& devices) {
  return Survey(proc, processes, node, devices).ranks();
}

std::pair<int, IdSet> team_among(const std::vector<const Thread*>& threads, const Rank& rank) {
  std::pair<int, IdSet> team;
  for (const Thread& thread : rank.threads) {
    if (!contains(threads, &thread)) continue;
    ++team.first;
    add_all(team.second, parse_id_list(thread.cpus));
  }
  return team;
}

std::vector<const Thread*> crowded_threads(const std::vector<Rank>& ranks) {
  std::map<std::string, std::vector<const Thread*>> by_list;
  for (const Rank& rank : ranks) {
    for (const Thread& thread : rank.threads) {
      if (thread.busy && thread.ticks >= kSomeWork) by_list[thread.cpus].push_back(&thread);
    }
  }
  std::map<IdSet, std::vector<const Thread*>> by_mask;
  for (auto& [list, threads] : by_list) by_mask[parse_id_list(list)] = std::move(threads);
  std::set<const Thread*> crowded;
  for (const auto& [cpus, unused] : by_mask) {
    std::vector<const Thread*> inside;
    for (const auto& [other, threads] : by_mask) {
      if (is_within(other, cpus)) inside.insert(inside.end(), threads.begin(), threads.end());
    }
    if (inside.size() > cpus.size()) crowded.insert(inside.begin(), inside.end());
  }
  return {crowded.begin(), crowded.end()};
}

}  // namespace steplace
