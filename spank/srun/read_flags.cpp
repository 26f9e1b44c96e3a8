#include "spank/srun/read_flags.hpp"

#include <array>

#include "common/base/file.hpp"
#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/process.hpp"
#include "common/base/text.hpp"
#include "common/core/placement/amounts.hpp"
#include "common/core/request/task_count.hpp"
#include "common/host_list/host_list.hpp"
#include "common/slurm/release.hpp"
#include "common/slurm/site.hpp"
#include "spank/srun/srun_options.hpp"

namespace steplace {
namespace {

/// Also a count that srun has derived from another option.
int derived_count(const char* option) {
  return std::max(parse_int(srun::raw_value(option)).value_or(0), 0);
}

/// The job's limit, which srun itself does not read, holds unless the step has its own.
int limit_of(const char* option, const char* jobs_variable) {
  const int own = srun::count(option);
  return own > 0 ? own : std::max(parse_int(environment(jobs_variable).value_or("")).value_or(0), 0);
}

/// srun drops the option if it does not suit the node count, which it takes from -w once the job's is set
/// aside.
int typed_tasks_per_node() {
  return parse_int(typed_value("--ntasks-per-node")).value_or(0);
}

void merge(Gres& into, const Gres& more) {
  for (const auto& [name, count] : more) into[name] = std::max(into[name], count);
}

/// The --gpus… options take "2" or "a100:2".
Gres gpus_of(const char* option) {
  Gres gpus;
  for (const auto& item : split(srun::text(option), ",")) {
    for (const auto& [name, count] : parse_gres("gpu:" + item)) gpus[name] += count;
  }
  return gpus;
}

void read_gres(SrunFlags& flags) {
  Demand& demand = flags.demand;
  const auto gres = srun::is_set("gres") ? srun::value("gres") : environment("SLURM_STEP_GRES");
  demand.gres_per_node = parse_gres(gres.value_or(""));
  // srun drops the job's --gpus-per-node for a step that asks for none, and the controller lets --gres beat
  // it.
  if (lower(gres.value_or("")) != "none" && gpus_in(demand.gres_per_node) == 0)
    merge(demand.gres_per_node, gpus_of("gpus-per-node"));
  flags.gpus_per_node = gpus_in(demand.gres_per_node);
  merge(demand.gres_per_node, gpus_of("gpus-per-socket"));
  demand.gres_per_task = parse_gres(srun::raw_value("tres-per-task"));
  merge(demand.gres_per_task, gpus_of("gpus-per-task"));
  demand.tasks_per_gpu = std::max(srun::count("ntasks-per-gpu"), srun::count("ntasks-per-tres"));
  flags.gpus = gpus_in(gpus_of("gpus"));
  flags.names_gres = gres || !demand.gres_per_node.empty() || !demand.gres_per_task.empty() ||
                     srun::is_set("gpus") || srun::is_set("gpus-per-node");
  if (flags.gpus > 0) {
    // Each node gets one at least, and a single node gets them all.
    const bool one_node = flags.max_nodes == 1 || flags.tasks == 1;
    Gres least = gpus_of("gpus");
    if (!one_node && least.size() > 2) least = {{"gpu", 1}};
    for (auto& [name, count] : least) count = one_node ? count : 1;
    merge(demand.gres_per_node, least);
  }
  demand.inherits_gpus_per_node =
      !gres && gpus_in(gpus_of("gpus-per-node")) > 0 && typed_value("--gpus-per-node").empty();
  const bool inherits_total = flags.gpus > 0 && !srun::is_typed('G');
  demand.inherits_gpus = (demand.inherits_gpus_per_node || (inherits_total && flags.gpus_per_node == 0)) &&
                         !srun::is_typed('G') && demand.gres_per_task.empty() && demand.tasks_per_gpu == 0;
  demand.all_gres = !flags.names_gres && demand.tasks_per_gpu == 0;
}

void read_demand(SrunFlags& flags) {
  Demand& demand = flags.demand;
  // --tres-per-task sets the first behind the option's back, and --hint the second.
  flags.has_cpus_per_task = derived_count("cpus-per-task") > 0;
  demand.cpus_per_task = std::max(derived_count("cpus-per-task"), 1);
  demand.threads_per_core = derived_count("threads-per-core");
  demand.tasks_per_core = limit_of("ntasks-per-core", "SLURM_NTASKS_PER_CORE");
  if (demand.tasks_per_core == 0 && site::has_one_task_per_core()) demand.tasks_per_core = 1;
  demand.tasks_per_socket = limit_of("ntasks-per-socket", "SLURM_NTASKS_PER_SOCKET");
  demand.tasks_per_node = srun::count("ntasks-per-node");
  const int typed = typed_tasks_per_node();
  flags.tasks_per_node_typed = typed > 0 && (demand.tasks_per_node > 0 || flags.nodes_set_aside);
  if (demand.tasks_per_node == 0) demand.tasks_per_node = typed;
  if (!flags.has_cpus_per_task) demand.cpus_per_gpu = srun::count("cpus-per-gpu");
  const bool has_cpus_by_gpu = demand.cpus_per_gpu > 0 && release::kCpusPerGpuIsExact;
  demand.all_cpus = !flags.has_cpus_per_task && srun::raw_value("exact") != "set" && !has_cpus_by_gpu;
  demand.overlap = srun::is_set("overlap") || srun::is_set("external-launcher");
  if (site::tracks_memory()) {
    demand.memory_per_node = parse_megabytes(srun::text("mem"));
    demand.memory_per_cpu = parse_megabytes(srun::text("mem-per-cpu"));
    demand.memory_per_gpu = parse_megabytes(srun::text("mem-per-gpu"));
  }
  flags.overcommit = srun::is_set("overcommit");
  read_gres(flags);
  const std::int64_t cpus_of_gpus = std::int64_t{gpus_in(demand.gres_per_task)} * demand.cpus_per_gpu;
  if (cpus_of_gpus > 0) demand.cpus_per_task = clamped(cpus_of_gpus);
  flags.takes_no_memory = any_of(std::array{"mem", "mem-per-cpu"}, [](const char* option) {
    return srun::is_set(option) && parse_megabytes(srun::text(option)) == 0;
  });
}

void read_task_count(SrunFlags& flags) {
  flags.tasks = srun::count("ntasks");
  flags.tasks_typed = srun::is_typed('n');
  if (srun::is_set("multi-prog") && !command_words().empty()) {
    flags.programs = parse_program_ranks(read_file(command_words()[0]).value_or(""));
    const bool is_counted_by_nodes =
        release::kCountsRestOfPrograms && flags.programs->has_rest && srun::count("ntasks-per-node") > 0;
    // srun has taken the count from the file, without marking the option as set.
    if (flags.tasks == 0 && !is_counted_by_nodes) flags.tasks = std::max(flags.programs->named, 1);
  }
}

void read_tasks_for_each_node(SrunFlags& flags) {
  const int cores =
      clamped(std::int64_t{derived_count("sockets-per-node")} * derived_count("cores-per-socket"));
  flags.tasks_for_each_node = flags.demand.tasks_per_node;
  if (flags.tasks_for_each_node == 0 && !flags.has_node_range()) {
    flags.tasks_for_each_node = clamped(std::int64_t{cores} * flags.demand.threads_per_core);
  }
  const bool on_least_nodes = release::kCountsTasksOnLeastNodes ||
                              (release::kInheritedTasksMeanLeastNodes && environment("SLURM_NTASKS"));
  flags.counting = {on_least_nodes, release::kCountsCpusOfWholeJob, release::kCountsGpusOfEachNode};
}

std::vector<std::string> sizing_options() {
  std::vector<std::string> words;
  for (const char* option :
       {"nodes", "ntasks", "ntasks-per-node", "ntasks-per-gpu", "cpus-per-task", "cpus-per-gpu",
        "tres-per-task", "threads-per-core", "hint", "extra-node-info", "mem", "mem-per-cpu", "mem-per-gpu",
        "gres", "gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task"}) {
    if (const auto value = srun::value(option)) words.push_back(formatted("--{}={}", option, *value));
  }
  if (srun::is_set("multi-prog")) words.emplace_back("--multi-prog");
  return words;
}

void read_distribution(SrunFlags& flags) {
  flags.distribution = lower(srun::raw_value("distribution"));
  const auto words = split(flags.distribution, ":,=");
  const std::string across_nodes = words.empty() ? "" : words[0];
  // srun has added that word by now if the site packs.
  flags.packs = contains(words, "pack");
  flags.names_layout = !across_nodes.empty() && across_nodes != "pack" && across_nodes != "nopack";
  flags.fills_sockets = across_nodes == "plane" || (words.size() > 1 && words[1] == "block");
  if (across_nodes == "cyclic") flags.plane = 1;
  if (across_nodes == "plane") flags.plane = parse_int(words.back()).value_or(1);
  if (across_nodes != "arbitrary") return;
  const auto file = environment("SLURM_HOSTFILE");
  flags.arbitrary = file && !srun::is_set("nodelist") ? "SLURM_HOSTFILE=" + *file : "-m arbitrary";
}

std::string binding_asked_for() {
  // Having checked the option, srun keeps only the list of map_cpu or mask_cpu, and nothing of "none".
  const auto words = split(lower(srun::text("cpu-bind")), ",");
  if (srun::is_set("cpu-bind") && words.empty()) return "none";
  for (const auto& word : words) {
    if (!contains(std::array{"v", "verbose", "q", "quiet"}, word)) return word;
  }
  const std::string hint = lower(srun::text("hint"));
  if (hint.ends_with("_bound")) return "cores";
  return hint.empty() ? site::default_binding() : "threads";
}

void read_nodes(SrunFlags& flags, const InheritedNodeCount& inherited) {
  const auto range = split(srun::text("nodes"), "-");
  const int least = range.empty() ? 0 : parse_int(range.front()).value_or(0);
  if (srun::is_typed('N')) {
    flags.min_nodes = least;
    flags.max_nodes = std::max(least, parse_int(range.back()).value_or(0));
  } else {
    // Under -m pack, srun has made a range of it.
    flags.inherited_nodes = range.empty() ? inherited.count() : parse_int(range.back()).value_or(0);
    flags.nodes_set_aside = inherited.count() > 0;
  }
  // SLURM_HOSTFILE and -F fill in the list without setting the option.
  std::string list = srun::raw_value("nodelist");
  if (list.empty() && !flags.arbitrary.empty()) list = environment("SLURM_ARBITRARY_NODELIST").value_or("");
  flags.node_list = expand_hosts(list);
  flags.least_nodes = least;
  if (flags.nodes_set_aside) {
    const int listed = release::kListRaisesLeastNodes ? length(flags.node_list) : 0;
    flags.least_nodes = flags.packs ? std::max(listed, 1) : inherited.count();
  }
  flags.excluded = expand_hosts(srun::text("exclude"));
  flags.relative = srun::count("relative");
  flags.constraint = srun::text("constraint");
}

}  // namespace

SrunFlags read_flags(const InheritedNodeCount& inherited) {
  SrunFlags flags;
  flags.name = srun::is_typed('J') ? srun::text("job-name") : program_name();
  flags.command = command_hash();
  read_task_count(flags);
  read_distribution(flags);
  read_nodes(flags, inherited);
  read_demand(flags);
  read_tasks_for_each_node(flags);
  flags.sizing = sizing_options();
  flags.cpu_bind = binding_asked_for();
  flags.nice = parse_int(srun::text("nice")).value_or(0);
  flags.minutes = parse_minutes(srun::text("time"));
  flags.persistent = is_persistent_daemon();
  flags.host = this_host();
  flags.node_hint = environment("SLURMD_NODENAME").value_or("");
  return flags;
}

}  // namespace steplace
