#include "cli/commands/report/findings.hpp"

#include <functional>
#include <map>

#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

using Ranks = std::vector<const Binding*>;

/// A thread with less CPU time than this has only just started.
constexpr std::int64_t kSomeWork = 2;

struct Advice {
  std::string cause;
  std::string cure;
};

Finding finding_on(const Ranks& ranks, std::uint32_t job, const char* kind, bool is_fault,
                   const std::string& deed, Advice advice) {
  Finding finding{
      kind, is_fault, name_ranks(ranks) + " " + deed, std::move(advice.cause), std::move(advice.cure), {}};
  for (const Binding* rank : ranks) {
    if (rank->job == job) finding.steps.insert(rank->step);
  }
  return finding;
}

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

/// Who has bound `ranks`, if that was not Slurm.
std::optional<Advice> rebinder_of(const Ranks& ranks) {
  for (const Binding* rank : ranks) {
    if (rank->thread_binder.empty() || (!rank->moved && rank->launcher == 0)) continue;
    if (rank->launcher != 0 && rank->thread_binder.starts_with("OMP_")) continue;
    return Advice{
        formatted("{} binds each rank's threads without regard to the other ranks", rank->thread_binder),
        "give each rank CPUs of its own with -c, and use OMP_PLACES=cores, which stays inside those; "
        "or add --confine"};
  }
  if (any_of(ranks, [](const Binding* rank) { return rank->launcher != 0; })) {
    return Advice{"mpirun binds from the node's first core, whoever owns that and whatever runs there",
                  "add --confine to sbatch or srun, or give mpirun '--bind-to none'"};
  }
  if (any_of(ranks, [](const Binding* rank) { return rank->moved || rank->step < 0; })) {
    return Advice{"the program binds itself, or a wrapper does with taskset or numactl",
                  "leave the binding to srun --cpu-bind, or add --confine"};
  }
  return std::nullopt;
}

Advice advice_on_overlap(const Ranks& ranks) {
  if (auto advice = rebinder_of(ranks)) return *advice;
  if (any_of(ranks, [&](const Binding* rank) { return rank->job != ranks[0]->job; })) {
    return {"the partition lets jobs share cores",
            "submit the jobs with --exclusive, or without --oversubscribe"};
  }
  if (any_of(ranks, [&](const Binding* rank) { return rank->step != ranks[0]->step; })) {
    return {
        "Slurm gives every step with --overlap the same first CPUs",
        "drop --overlap, or let the steps meet with --rank0=step: or --share-with, which keep them apart"};
  }
  return {
      "an srun inside a task takes that task's mask from SLURM_CPU_BIND, unless --cpu-bind or --overcommit "
      "asked for this",
      "unset SLURM_CPU_BIND before a nested srun, or give each task a CPU"};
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
                                         "leave the choice of CPUs to Slurm, or add --confine"}));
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
          *rebinder_of(ranks));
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
    bool has_team = false;
    for (const Thread* thread : threads) add_all(cpus, cpus_->mask(thread->cpus).cpus);
    for (const Binding& binding : bindings_) {
      const auto& own = rank_of(binding).threads;
      const auto count =
          std::count_if(own.begin(), own.end(), [&](const Thread& some) { return contains(threads, &some); });
      if (count > 0) ranks.push_back(&binding);
      has_team = has_team || count > 1;
    }
    if (!any_of(ranks, [&](const Binding* rank) { return rank->job == job_; })) return;
    const bool is_told = any_of(findings_, [](const Finding& finding) { return finding.kind == "overlap"; });
    if (is_told && !has_team &&
        all_of(ranks, [](const Binding* rank) { return rank->mask->tie != Tie::unbound; })) {
      return;
    }
    add(ranks, "oversubscribed", true,
        formatted("{} keeping {} threads busy on {}", to_be(ranks), threads.size(), listed("CPU", cpus)),
        has_team
            ? Advice{"a rank starts more threads than it has CPUs, or they are all bound to a few of those",
                     "set OMP_NUM_THREADS to srun's -c, and give that -c to srun itself"}
            : Advice{"more ranks run than there are CPUs, under --overlap, --overcommit or a second mpirun",
                     "start fewer at a time, or ask for more CPUs"});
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
      return binding.mask->tie == Tie::unbound &&
             (rank.threads.empty() || rank.threads[0].cpus == binding.mask->text);
    };
    for (const Ranks& ranks : select(is_unbound)) {
      const bool by_srun = ranks[0]->launcher == 0 && ranks[0]->step >= 0;
      add(ranks, "unbound", false,
          formatted("{} free to move over {}", to_be(ranks), listed("CPU", cpus_of(ranks))),
          by_srun ? Advice{"srun binds by itself only if the tasks come out even with the cores",
                           "if the program is not to use them all, give srun --cpu-bind=cores"}
                  : Advice{"the launcher was not told to bind",
                           "if the program is not to use them all, add --confine"});
    }
  }

  void add_idle() {
    const IdSet cores = parts_of(cpus_->topology(), idle_cpus(), &Cpu::core);
    if (cores.empty()) return;
    findings_.push_back({"idle",
                         false,
                         formatted("no rank may run on the job's {}", listed("core", cores)),
                         "the ranks are fewer than the job's cores, or are bound to only some of them",
                         "give each rank more with -c, run more ranks, or ask for fewer CPUs",
                         {}});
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
