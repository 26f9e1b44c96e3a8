#include "cli/commands/report/findings.hpp"

#include <functional>
#include <map>

#include "cli/commands/report/gpu_findings.hpp"
#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/binding/survey.hpp"

namespace steplace {
namespace {

IdSet cpus_of(const Ranks& ranks) {
  IdSet cpus;
  for (const Binding* rank : ranks) add_all(cpus, rank->mask->cpus);
  return cpus;
}

const char* to_be(const Ranks& ranks, bool is_past = false) {
  const bool is_one = all_of(ranks, [&](const Binding* rank) { return rank->pid == ranks[0]->pid; });
  if (is_past) return is_one ? "was" : "were";
  return is_one ? "is" : "are";
}

void add_overlaps(std::vector<Finding>& findings, const std::vector<Binding>& bindings, std::uint32_t job,
                  bool is_past) {
  for (const auto& [ranks, cpus] : find_overlaps(bindings)) {
    if (!any_of(ranks, [&](const Binding* rank) { return rank->job == job; })) continue;
    const std::string deed =
        cpus == cpus_of(ranks)
            ? formatted("{} only {} between them", is_past ? "had" : "have", listed("CPU", cpus))
            : formatted("{} {}", is_past ? "shared" : "share", listed("CPU", cpus));
    findings.push_back(finding_on(ranks, job, "overlap", true, deed, advice_on_overlap(ranks)));
  }
}

Finding outside_of(const Ranks& ranks, const IdSet& used, const NodeCpus& cpus, bool is_past) {
  return finding_on(
      ranks, ranks[0]->job, "outside", true,
      formatted("{} bound to {}, but the job has {} here", to_be(ranks, is_past),
                listed("CPU", without(used, cpus.job_cores())), listed("CPU", cpus.job())),
      rebinder_of(ranks).value_or(Advice{"the program binds itself, or --cpu-bind names these CPUs",
                                         "leave the choice of CPUs to Slurm"}));
}

/// The live ranks of one node.
class Examination {
 public:
  Examination(const NodeView& view, NodeCpus& cpus, std::uint32_t job)
      : view_(&view), cpus_(&cpus), job_(job) {
    for (const Rank& rank : view.ranks) {
      // Slurm lends out the cores of a suspended job.
      if (rank.job != job && rank.stopped) continue;
      const Mask& mask = cpus.mask(working_cpus(rank));
      ranks_.push_back(&rank);
      bindings_.push_back({rank.job, rank.step, rank.rank, rank.pid, rank.launcher, &mask,
                           !rank.cpus_at_launch.empty() && mask.text != rank.cpus_at_launch,
                           rank.thread_binder});
      bindings_.back().is_by_hydra = rank.is_by_hydra;
      bindings_.back().overcommits = rank.overcommits;
    }
  }

  std::vector<Finding> findings() && {
    add_overlaps(findings_, bindings_, job_, false);
    add_shared_cores();
    add_outside();
    add_drift();
    add_crowding();
    add_spans();
    add_unbound();
    add_idle();
    add_gpus();
    return std::move(findings_);
  }

 private:
  [[nodiscard]] const Rank& rank_of(const Binding& binding) const {
    return *ranks_[&binding - bindings_.data()];
  }
  [[nodiscard]] const Mask& whole_mask(const Rank& rank) const { return cpus_->mask(rank.cpus_allowed); }

  /// The job's ranks that pass `test`, step by step.
  std::vector<Ranks> select(const std::function<bool(const Rank&, const Binding&)>& test) const {
    std::map<int, Ranks> by_step;
    for (const Binding& binding : bindings_) {
      if (binding.job == job_ && test(rank_of(binding), binding)) by_step[binding.step].push_back(&binding);
    }
    std::vector<Ranks> groups;
    groups.reserve(by_step.size());
    for (auto& [step, ranks] : by_step) groups.push_back(std::move(ranks));
    return groups;
  }

  void add(const Ranks& ranks, const char* kind, bool is_fault, const std::string& deed, Advice advice) {
    findings_.push_back(finding_on(ranks, job_, kind, is_fault, deed, std::move(advice)));
  }

  [[nodiscard]] IdSet idle_cpus() const {
    IdSet used;
    for (const Rank* rank : ranks_) {
      if (rank->job == job_) add_all(used, whole_mask(*rank).cpus);
    }
    return without(cpus_->job(), widen(cpus_->topology(), used, &Cpu::core));
  }

  void add_shared_cores() {
    std::map<int, Ranks> on_core;
    for (const Binding& binding : bindings_) {
      if (binding.mask->tie != Tie::pinned) continue;
      for (const int core : parts_of(cpus_->topology(), binding.mask->cpus, &Cpu::core)) {
        on_core[core].push_back(&binding);
      }
    }
    Ranks ranks;
    IdSet cores;
    for (const auto& [core, present] : on_core) {
      for (const Binding* a : present) {
        const auto is_sibling = [&](const Binding* b) {
          return (a->job == job_ || b->job == job_) && !meet(a->mask->cpus, b->mask->cpus);
        };
        if (!any_of(present, is_sibling)) continue;
        add_once(ranks, a);
        cores.insert(core);
      }
    }
    if (ranks.empty()) return;
    // With no core to spare, that is what hardware threads are for.
    const IdSet idle = parts_of(cpus_->topology(), idle_cpus(), &Cpu::core);
    add(ranks, "same_core", !idle.empty(),
        formatted("share {}, on different hardware threads{}", listed("core", cores),
                  idle.empty() ? "" : formatted(", with {} idle", listed("core", idle))),
        rebinder_of(ranks).value_or(
            Advice{"Slurm counts each hardware thread as a CPU",
                   "give srun --hint=nomultithread, or a -c that makes whole cores"}));
  }

  /// Those of the rank's working threads, and of any other that can run nowhere inside the job.
  [[nodiscard]] IdSet trespass_of(const Rank& rank, const Binding& binding) const {
    IdSet cpus = binding.mask->text == view_->unbound_cpus ? IdSet{} : binding.mask->cpus;
    for (const Thread& thread : rank.threads) {
      const IdSet& own = cpus_->mask(thread.cpus).cpus;
      if (thread.cpus != view_->unbound_cpus && !meet(own, cpus_->job_cores())) add_all(cpus, own);
    }
    return without(cpus, cpus_->job_cores());
  }

  void add_outside() {
    for (const Ranks& ranks : select(
             [&](const Rank& rank, const Binding& binding) { return !trespass_of(rank, binding).empty(); })) {
      IdSet cpus;
      for (const Binding* binding : ranks) add_all(cpus, trespass_of(rank_of(*binding), *binding));
      findings_.push_back(outside_of(ranks, cpus, *cpus_, false));
    }
  }

  [[nodiscard]] bool has_left(const Rank& rank, const Binding& binding) const {
    return binding.moved && !is_within(binding.mask->cpus, cpus_->mask(rank.cpus_at_launch).cpus);
  }

  void add_drift() {
    const auto add_for = [&](const Ranks& ranks, bool is_fault) {
      IdSet before;
      for (const Binding* binding : ranks) {
        add_all(before, cpus_->mask(rank_of(*binding).cpus_at_launch).cpus);
      }
      add(ranks, "drift", is_fault,
          formatted("{} launched on {}, and {} now on {}", to_be(ranks, true), listed("CPU", before),
                    to_be(ranks), listed("CPU", cpus_of(ranks))),
          rebinder_of(ranks).value_or(
              Advice{formatted("{} names other CPUs", ranks[0]->thread_binder), "set OMP_PLACES=cores"}));
    };
    for (const Ranks& ranks :
         select([&](const Rank& rank, const Binding& binding) { return has_left(rank, binding); })) {
      add_for(ranks, true);
    }
    // An OpenMP runtime narrows the main thread's mask as it loads, long before it has other threads.
    for (const Ranks& ranks : select([&](const Rank& rank, const Binding& binding) {
           return binding.moved && !has_left(rank, binding) && rank.thread_binder.empty() &&
                  !is_within(cpus_->mask(rank.cpus_at_launch).cpus, whole_mask(rank).cpus);
         })) {
      add_for(ranks, false);
    }
  }

  void add_crowding() {
    const auto threads = crowded_threads(view_->ranks);
    Ranks ranks;
    IdSet cpus;
    std::optional<Advice> on_team;
    for (const Thread* thread : threads) add_all(cpus, cpus_->mask(thread->cpus).cpus);
    for (const Binding& binding : bindings_) {
      const auto [count, own] = team_among(threads, rank_of(binding));
      if (count > 0) ranks.push_back(&binding);
      if (count > 1 && !on_team) on_team = advice_on_team(binding, count, own);
    }
    if (!any_of(ranks, [&](const Binding* rank) { return rank->job == job_; })) return;
    const bool is_told = any_of(findings_, [](const Finding& finding) { return finding.kind == "overlap"; });
    if (is_told && !on_team &&
        all_of(ranks, [](const Binding* rank) { return rank->mask->tie != Tie::unbound; })) {
      return;
    }
    add(ranks, "oversubscribed", true,
        formatted("{} keeping {} threads busy on {}", to_be(ranks), threads.size(), listed("CPU", cpus)),
        on_team.value_or(
            Advice{"more ranks run than there are CPUs, under --overlap, --overcommit or a second mpirun",
                   "start fewer at a time, or ask for more CPUs"}));
  }

  void add_spans() {
    std::map<int, std::size_t> room;
    for (const Cpu& cpu : cpus_->topology()) room[cpu.numa] += cpus_->job().count(cpu.id);
    const auto spans_needlessly = [&](const Rank& rank, const Binding& /*binding*/) {
      const Mask& mask = whole_mask(rank);
      if (mask.tie == Tie::unbound || parse_id_list(mask.numa_nodes).size() < 2) return false;
      std::ptrdiff_t places = 0;
      for (const auto& [numa, cpus] : room) places += static_cast<std::ptrdiff_t>(cpus / mask.cpus.size());
      return places >= std::count_if(ranks_.begin(), ranks_.end(), [&](const Rank* other) {
               return other->job == job_ && other->step == rank.step;
             });
    };
    for (const Ranks& ranks : select(spans_needlessly)) {
      add(ranks, "numa", false, formatted("{} on several NUMA nodes, but would fit on one", to_be(ranks)),
          rebinder_of(ranks).value_or(
              Advice{"the CPUs were dealt from the sockets in turn, or across their border",
                     "give srun -m block:cyclic, or a -c that divides a NUMA node's CPUs"}));
    }
  }

  void add_unbound() {
    // A rank that has all CPUs may still have each thread on one of them.
    const auto is_unbound = [&](const Rank& rank, const Binding& binding) {
      const int cores = length(parts_of(cpus_->topology(), binding.mask->cpus, &Cpu::core));
      const bool is_alone = std::ranges::count(bindings_, job_, &Binding::job) == 1;
      // It has asked for them all, or is the one rank that they could be shared among.
      const bool is_meant =
          binding.launcher == 0 && binding.step >= 0 ? rank.cpus_per_task >= cores : is_alone;
      return binding.mask->tie == Tie::unbound && !is_meant &&
             (rank.threads.empty() || rank.threads[0].cpus == binding.mask->text);
    };
    for (const Ranks& ranks : select(is_unbound)) {
      add(ranks, "unbound", false,
          formatted("{} free to move over {}", to_be(ranks), listed("CPU", cpus_of(ranks))),
          advice_on_unbound(*ranks[0]));
    }
  }

  void add_idle() {
    const IdSet cores = parts_of(cpus_->topology(), idle_cpus(), &Cpu::core);
    if (cores.empty()) return;
    const auto steps = select([](const Rank& /*rank*/, const Binding& /*binding*/) { return true; });
    auto [cause, cure] = advice_on_idle_cores(steps.empty() ? Ranks{} : steps[0]);
    findings_.push_back({"idle",
                         false,
                         formatted("no rank may run on the job's {}", listed("core", cores)),
                         std::move(cause),
                         std::move(cure),
                         {}});
  }

  void add_gpus() {
    const auto is_unknown = [&](const Rank* rank) { return rank->job == job_ && rank->has_unknown_gpus; };
    if (view_->job_gpus.empty() || any_of(ranks_, is_unknown)) return;
    std::vector<GpuRank> ranks;
    for (const Binding& binding : bindings_) {
      const Rank& rank = rank_of(binding);
      if (rank.job != job_) continue;
      ranks.push_back({binding, parse_id_list(rank.gpus), parse_id_list(rank.open_gpus),
                       rank.gpus != rank.gpus_at_launch, rank.may_share_gpus});
    }
    findings_.append_range(examine_gpus(ranks, {parse_id_list(view_->job_gpus), &view_->devices, cpus_}));
  }

  const NodeView* view_;
  NodeCpus* cpus_;
  std::uint32_t job_;
  /// Side by side.
  std::vector<const Rank*> ranks_;
  std::vector<Binding> bindings_;
  std::vector<Finding> findings_;
};

}  // namespace

Finding finding_on(const Ranks& ranks, std::uint32_t job, const char* kind, bool is_fault,
                   const std::string& deed, Advice advice) {
  Finding finding{
      kind, is_fault, name_ranks(ranks) + " " + deed, std::move(advice.cause), std::move(advice.cure), {}};
  for (const Binding* rank : ranks) {
    if (rank->job == job) finding.steps.insert(rank->step);
  }
  return finding;
}

std::vector<Finding> examine(const NodeView& view, NodeCpus& cpus, std::uint32_t job) {
  return Examination(view, cpus, job).findings();
}

std::vector<Finding> examine_records(const std::vector<Binding>& bindings, const NodeCpus& cpus) {
  std::vector<Finding> findings;
  if (bindings.empty()) return findings;
  add_overlaps(findings, bindings, bindings[0].job, true);
  std::map<int, Ranks> outside;
  for (const Binding& rank : bindings) {
    const bool is_by_slurm = rank.launcher == 0 && rank.step >= 0 && !rank.moved;
    if (is_by_slurm || rank.mask->cpus.size() == cpus.topology().size()) continue;
    if (!is_within(rank.mask->cpus, cpus.job_cores())) outside[rank.step].push_back(&rank);
  }
  for (const auto& [step, ranks] : outside) findings.push_back(outside_of(ranks, cpus_of(ranks), cpus, true));
  return findings;
}

Finding confinement_of(const std::vector<const Binding*>& ranks, const IdSet& escaped_to) {
  return finding_on(
      ranks, ranks[0]->job, "confined", false,
      formatted("went to {}, and {} brought back to {}", listed("CPU", escaped_to), to_be(ranks, true),
                listed("CPU", cpus_of(ranks))),
      {"a launcher's flag or a variable such as GOMP_CPU_AFFINITY names CPUs that are not the rank's",
       "--confine has mended it; drop that setting to have the ranks start in the right place"});
}

Finding past_crowding_of(const Ranks& ranks, int threads, const IdSet& cpus) {
  return finding_on(
      ranks, ranks[0]->job, "oversubscribed", true,
      formatted("kept up to {} threads each busy, too many for {}", threads, listed("CPU", cpus)),
      advice_on_team(*ranks[0], threads, cpus));
}

std::string working_cpus(const Rank& rank) {
  if (rank.threads.empty()) return rank.cpus_allowed;
  std::int64_t most = 0;
  for (const Thread& thread : rank.threads) most = std::max(most, thread.ticks);
  std::set<std::string> masks{rank.threads[0].cpus};
  for (const Thread& thread : rank.threads) {
    if (thread.process == rank.pid && thread.ticks >= std::max(kSomeWork, most / 10)) {
      masks.insert(thread.cpus);
    }
  }
  if (masks.size() == 1) return *masks.begin();
  IdSet cpus;
  for (const auto& mask : masks) add_all(cpus, parse_id_list(mask));
  return format_id_list(cpus);
}

}  // namespace steplace
