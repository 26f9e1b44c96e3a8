#include "cli/commands/report/advice.hpp"

#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

bool is_by_mpirun(const Binding* rank) {
  return rank->launcher != 0;
}

std::string_view binders_name(const Binding& rank) {
  return rank.thread_binder.substr(0, rank.thread_binder.find('='));
}

/// Those of GNU's and Intel's runtimes may name CPUs that are not the rank's.
bool names_cpus(const Binding& rank) {
  return binders_name(rank) == "GOMP_CPU_AFFINITY" ||
         (binders_name(rank) == "KMP_AFFINITY" && rank.thread_binder.contains("proclist"));
}

std::string flag_for_cores(const Binding& rank, const std::string& count) {
  if (rank.launcher == 0) return "srun -c" + count;
  return rank.is_by_hydra ? "mpirun -bind-to core:" + count : "mpirun --map-by slot:PE=" + count;
}

Advice advice_on_overcommit() {
  return {"--overcommit puts more ranks on the node than it has CPUs",
          "drop --overcommit, and run fewer ranks"};
}

}  // namespace

std::optional<Advice> rebinder_of(const Ranks& ranks) {
  if (const auto rank = std::ranges::find_if(ranks, [](const Binding* some) { return names_cpus(*some); });
      rank != ranks.end()) {
    return Advice{
        formatted("{} gives each rank the same CPUs, whichever are its own", (*rank)->thread_binder),
        formatted("unset {}; OMP_PLACES=cores binds threads inside their rank's CPUs", binders_name(**rank))};
  }
  if (any_of(ranks, is_by_mpirun)) {
    const bool binds_threads =
        any_of(ranks, [](const Binding* rank) { return !rank->thread_binder.empty(); });
    return Advice{
        formatted("mpirun{} binds from the node's first core, whoever owns that and whatever runs there",
                  binds_threads ? " or OpenMP" : ""),
        "add --confine to sbatch or srun, and give mpirun no flag that binds"};
  }
  if (any_of(ranks, [](const Binding* rank) {
        return (rank->moved && rank->thread_binder.empty()) || rank->step < 0;
      })) {
    return Advice{"the program binds itself, or a wrapper does with taskset or numactl",
                  "drop that binding, and leave it to srun --cpu-bind"};
  }
  return std::nullopt;
}

Advice advice_on_overlap(const Ranks& ranks) {
  if (auto advice = rebinder_of(ranks)) return *advice;
  const Binding& first = *ranks[0];
  if (any_of(ranks, [&](const Binding* rank) { return rank->job != first.job; })) {
    return {"the partition lets jobs share cores",
            "submit the jobs without --oversubscribe, or to another partition"};
  }
  if (any_of(ranks, [&](const Binding* rank) { return rank->step != first.step; })) {
    return {
        "Slurm gives every step with --overlap the same first CPUs",
        "drop --overlap, or let the steps meet with --rank0=step: or --share-with, which keep them apart"};
  }
  if (first.overcommits) return advice_on_overcommit();
  if (!first.thread_binder.empty()) {
    return {
        formatted("{} binds each rank's threads from its first CPU, and srun gave the ranks the same CPUs",
                  first.thread_binder),
        "give srun --cpu-bind=cores, with a -c for each rank's threads"};
  }
  return {
      "--cpu-bind gives several ranks the same CPUs; an srun inside a task inherits that from SLURM_CPU_BIND",
      "give this srun --cpu-bind=cores"};
}

Advice advice_on_team(const Binding& rank, int threads, const IdSet& crowded) {
  const std::string binder = lower(rank.thread_binder);
  if (binder.starts_with("omp_proc_bind=master") || binder.starts_with("omp_proc_bind=primary")) {
    return {formatted("{} puts all of a rank's threads where its first one is", rank.thread_binder),
            "set OMP_PROC_BIND=close"};
  }
  if (names_cpus(rank) || (binders_name(rank) == "OMP_PLACES" && binder.contains('{'))) {
    return {formatted("{} has fewer CPUs than a rank has threads", rank.thread_binder),
            formatted("unset {}", binders_name(rank))};
  }
  const std::string cause =
      formatted("a rank keeps {} threads busy, and has {}", threads, counted(length(crowded), "CPU"));
  const std::string fewer = formatted("set OMP_NUM_THREADS={}", crowded.size());
  if (rank.launcher == 0 && rank.step < 0) return {cause, fewer};
  return {cause, formatted("{}, or give {}", fewer, flag_for_cores(rank, std::to_string(threads)))};
}

Advice advice_on_unbound(const Binding& rank) {
  if (rank.overcommits) return advice_on_overcommit();
  if (rank.launcher != 0 || rank.step < 0) {
    return {"the launcher was not told to bind", "if the program is not to use them all, add --confine"};
  }
  return {"srun binds by itself only if the tasks come out even with the cores",
          "if the program is not to use them all, give srun --cpu-bind=cores and a -c"};
}

Advice advice_on_idle_cores(const Ranks& ranks) {
  const std::string flag = flag_for_cores(ranks.empty() ? Binding{} : *ranks[0], "N");
  return {"the ranks are fewer than the job's cores, or are bound to only some of them",
          formatted("give each rank N cores with {}, run more ranks, or ask for fewer CPUs", flag)};
}

const char* local_rank_variable(const Binding& rank) {
  if (rank.launcher == 0) return "SLURM_LOCALID";
  return rank.is_by_hydra ? "MPI_LOCALRANKID" : "OMPI_COMM_WORLD_LOCAL_RANK";
}

}  // namespace steplace
