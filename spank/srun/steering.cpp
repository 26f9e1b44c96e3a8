#include "spank/srun/steering.hpp"

#include <cstdlib>
#include <map>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/request/compose.hpp"
#include "common/request/task_count.hpp"
#include "common/slurm/host_list.hpp"
#include "common/slurm/release.hpp"
#include "common/slurm/site.hpp"
#include "common/slurm/srun_options.hpp"
#include "spank/node_half.hpp"

namespace steplace {
namespace {

/// Nothing if --cpu-bind names the CPUs itself.
std::optional<Unit> unit_of(const std::string& cpu_bind) {
  const std::map<std::string, Unit> units{{"none", Unit::none},
                                          {"thread", Unit::thread},
                                          {"core", Unit::core},
                                          {"socket", Unit::socket},
                                          {"ldom", Unit::numa}};
  if (cpu_bind.empty()) return Unit::automatic;
  const auto unit = units.find(cpu_bind.substr(0, cpu_bind.find_last_not_of('s') + 1));
  return unit == units.end() ? std::nullopt : std::optional(unit->second);
}

std::vector<std::string> node_of_each_rank(const NamedMap& map) {
  std::vector<std::string> names;
  for (const NamedRun& run : map) names.insert(names.end(), run.tasks, run.node);
  return names;
}

/// With -c or --exact, Slurm picks some cores for the step and a cpuset may hold it to them. Without, it gets
/// all.
void ask_for_all_cpus() {
  srun::reset("cpus-per-task");
  srun::reset("exact");
  // From 23.11, -c is copied here.
  auto per_task = split(srun::raw_value("tres-per-task"), ",");
  if (std::erase_if(per_task, [](const std::string& item) { return item.starts_with("cpu"); }) == 0) return;
  srun::reset("tres-per-task");
  if (!per_task.empty()) srun::set("tres-per-task", join(per_task, ","));
}

void ask_for_gpus_by_node(const SrunFlags& flags, int nodes) {
  const int gpus = flags.gpus;
  if (srun::is_set("gpus-per-node") && gpus < std::int64_t{flags.gpus_per_node} * nodes) srun::reset("gpus");
  if (gpus == 0 || srun::is_set("gpus-per-node") || srun::is_set("gpus-per-task")) return;
  const std::string total = srun::raw_value("gpus");
  if (gpus % nodes != 0 || contains(total, ',')) {
    fail("--gpus={} cannot be shared out evenly over {} nodes that other steps use too; give --gpus-per-node",
         total, nodes);
  }
  srun::reset("gpus");
  srun::set("gpus-per-node", total.substr(0, total.rfind(':') + 1) + std::to_string(gpus / nodes));
}

}  // namespace

Steering::Steering(const Application& application, Grant grant, bool has_node_half)
    : application_(&application),
      grant_(std::move(grant)),
      has_node_half_(has_node_half),
      total_gpus_(srun::raw_value("gpus")),
      had_gpus_per_node_(srun::is_set("gpus-per-node")) {
  if (has_node_half || !application.options().any()) return;
  check_without_node_half(wanted_binder(), needs_arbitrary());
}

// An exclusive step overlaps nothing, but says so to Slurm: srun hears of a step's end before the controller
// does, which would now and then refuse the next step on those nodes and have it ask again.
bool Steering::overlaps() const {
  const Request& request = grant_.step.request;
  // Under --overlap, Slurm charges --mem-per-gpu twice for GPUs that the step has not named.
  const bool counts_alike = !has_gpus_to_share_out() && request.demand.memory_per_gpu == 0;
  return grant_.step.overlaps() || (request.exclusive && counts_alike);
}

/// Under --overlap, Slurm 22.05 silently gives a step of several nodes fewer GPUs than its total, and 23.02
/// may refuse it. The total is that of --gpus, or follows from --ntasks-per-gpu.
bool Steering::has_gpus_to_share_out() const {
  const SrunFlags& flags = application_->flags();
  return (flags.gpus > 0 || flags.demand.tasks_per_gpu > 0) && grant_.map.size() > 1 && !flags.demand.overlap;
}

bool Steering::promises_map() const {
  return !application_->options().placing_option.empty() || !application_->flags().arbitrary.empty();
}

bool Steering::needs_arbitrary() const {
  const SrunFlags& flags = application_->flags();
  const RankMap& map = grant_.step.progress.map;
  const int plane = grant_.step.request.wish.plane;
  if (!flags.arbitrary.empty()) return true;
  if (shares(map).size() == 1) return false;
  // Such a step may be created without its -c, and Slurm would then not know a node's room.
  const bool hides_its_size =
      is_exact() && (grant_.step.progress.crowds_in || grant_.step.request.demand.forced);
  if (!(application_->options().steers() || hides_its_size) || task_count(map) > kMostArbitraryRanks)
    return false;
  // No call tells a user whether the job's partition has a topology.
  if (release::kMayLayOutByTopology && plane == 0 &&
      (promises_map() || task_count(map) % length(shares(map)) != 0))
    return true;
  if (flags.packs || plane > 1) {
    // Slurm would fill a node past the limits that it does not count.
    const Demand& demand = grant_.step.request.demand;
    return promises_map() || hides_its_size || demand.tasks_per_node > 0 || demand.tasks_per_socket > 0 ||
           demand.tasks_per_core > 0 || demand.tasks_per_gpu > 0;
  }
  // Left to itself, Slurm overfills the small nodes of an uneven allocation.
  return !is_slurm_layout(map, plane);
}

/// What plain srun would tell the nodes. Its default goes by the node count that it asks for, which we
/// change.
std::string Steering::distribution() const {
  const SrunFlags& flags = application_->flags();
  if (flags.takes_no_memory || flags.names_layout) return flags.distribution;
  const int tasks = task_count(grant_.step.progress.map);
  // The controller makes that count, after srun has chosen its default.
  const bool is_uncounted = is_counted_by_cpus(flags) && !flags.counting.cpus_of_whole_job;
  const bool is_one_a_node =
      tasks <= std::min(length(shares(grant_.step.progress.map)), plain_least_nodes(flags, tasks));
  const bool is_cyclic = grant_.step.request.wish.plane == 1 || (is_one_a_node && !is_uncounted);
  return (is_cyclic ? "cyclic" : "block") + (flags.distribution.empty() ? "" : "," + flags.distribution);
}

void Steering::check_layout(const NamedMap& map) const {
  if (!promises_map() || map == grant_.map) return;
  const SrunFlags& flags = application_->flags();
  const std::string& option = application_->options().placing_option;
  fail("Slurm has laid the step out otherwise than {} asks, so it is not started; try it without {}",
       option.empty() ? flags.arbitrary : option,
       flags.sizing.empty() ? "-m" : "-m, or one of " + shell_line(flags.sizing));
}

/// Whether srun comes to the grant's task count by itself, once it has the nodes.
bool Steering::srun_keeps_task_count() const {
  const SrunFlags& flags = application_->flags();
  const RankMap& map = grant_.step.progress.map;
  const int nodes = length(shares(map));
  // srun is past its check for this, and a step with more nodes than tasks crashes the controller of 22.05.
  if (parse_int(srun::raw_value("ntasks")).value_or(0) < nodes) return false;
  // It may yet count again, over the number that it has from the file.
  if (flags.programs) return false;
  if (flags.tasks > 0) return flags.tasks == task_count(map);
  return flags.tasks_for_each_node == 0 && !flags.has_cpus_per_task && task_count(map) == nodes;
}

bool Steering::is_exact() const {
  return !application_->flags().demand.all_cpus;
}

Binder Steering::binder() const {
  return has_node_half_ ? wanted_binder() : Binder::slurm;
}

Binder Steering::wanted_binder() const {
  const SrunFlags& flags = application_->flags();
  const Step& step = grant_.step;
  if (!unit_of(flags.cpu_bind)) return Binder::slurm;
  // Slurm gives each overlapping step the same first CPUs, which is right only for one that has the node to
  // itself.
  const bool has_company =
      !step.request.exclusive || step.has_link(LinkKind::share) || step.request.ancestors.empty();
  const bool is_uncounted = step.progress.crowds_in || (step.request.demand.forced && has_node_half_);
  if (step.progress.hub != kNobody || (is_uncounted && has_company && is_exact())) {
    return unit_of(flags.cpu_bind) == Unit::none ? Binder::slurm : Binder::apart;
  }
  return fills_sockets_itself() ? Binder::block : Binder::slurm;
}

bool Steering::fills_sockets_itself() const {
  return is_exact() && grant_.step.request.demand.all_cpus && needs_arbitrary() &&
         application_->flags().arbitrary.empty() && site::binds_tasks();
}

bool Steering::takes_all_cpus() const {
  return is_exact() && (binder() != Binder::slurm || fills_sockets_itself());
}

void Steering::before_creation() const {
  const RankMap& map = grant_.step.progress.map;
  const bool arbitrary = needs_arbitrary();
  check_map(application_->options(), application_->flags(), map);
  // The grant has taken these into account, and they would make srun edit the list.
  srun::reset("exclude");
  srun::reset("relative");
  srun::set("nodelist", fold_hosts(arbitrary ? node_of_each_rank(grant_.map) : nodes_of(grant_.map)));
  srun::set("nodes", std::to_string(shares(map).size()));
  if (arbitrary || !srun_keeps_task_count()) srun::set("ntasks", std::to_string(task_count(map)));
  const bool is_our_order = arbitrary && application_->flags().arbitrary.empty();
  const std::string layout = is_our_order ? "arbitrary" : distribution();
  if (layout != application_->flags().distribution) srun::set("distribution", layout);
  // 23.02 and 23.11 would take it for each node's count, and multiply.
  if (task_count(map) != length(shares(map)) * application_->flags().demand.tasks_per_node)
    srun::reset("ntasks-per-node");
  if (overlaps()) srun::set_flag("overlap");
  if (overlaps() && has_gpus_to_share_out()) ask_for_gpus_by_node(application_->flags(), length(shares(map)));
  if (takes_all_cpus()) ask_for_all_cpus();
}

void Steering::before_launch(Orders& orders, bool is_whole_step) const {
  const SrunFlags& flags = application_->flags();
  const Step& step = grant_.step;
  if (needs_arbitrary() && is_whole_step) {
    setenv(kPmiMappingVariable, pmi_process_mapping(step.progress.map).c_str(), 1);
  }
  if (has_node_half_ && is_whole_step && shares(step.progress.map).size() > 1)
    setenv(kSteeredVariable, "1", 1);
  if (needs_arbitrary() && flags.arbitrary.empty()) {
    // The nodes bind by the launch's distribution, which may have the socket level that `arbitrary` lacks.
    const auto words = split(distribution(), "=");
    if (words.empty()) {
      srun::reset("distribution");
      orders.variables_to_unset.emplace_back("SLURM_DISTRIBUTION");
    } else {
      srun::set("distribution", distribution());
      orders.variables_to_set["SLURM_DISTRIBUTION"] = words[0];
    }
    if (words.size() > 1) orders.variables_to_set["SLURM_DIST_PLANESIZE"] = words[1];
  }
  if (flags.tasks_per_node_typed && flags.demand.tasks_per_node > 0) {
    orders.variables_to_set["SLURM_NTASKS_PER_NODE"] = std::to_string(flags.demand.tasks_per_node);
  }
  if (application_->options().steers()) {
    // srun would take these for a nested step's own options, and fail or put all of its ranks on one CPU.
    auto& unset = orders.variables_to_unset;
    unset.emplace_back("SLURM_CPU_BIND");
    if (!flags.arbitrary.empty()) unset.insert(unset.end(), {"SLURM_DISTRIBUTION", "SLURM_HOSTFILE"});
  }

  if (!srun::is_set("gpus") && !total_gpus_.empty() && release::kExportsGpuOptions) {
    orders.variables_to_set["SLURM_GPUS"] = total_gpus_;
    if (!had_gpus_per_node_) orders.variables_to_unset.emplace_back("SLURM_GPUS_PER_NODE");
  }
  if (takes_all_cpus() && flags.has_cpus_per_task) {
    srun::set("cpus-per-task", std::to_string(flags.demand.cpus_per_task));
    orders.variables_to_set["SLURM_CPUS_PER_TASK"] = std::to_string(flags.demand.cpus_per_task);
  }
  orders.binder = binder();
  if (orders.binder == Binder::slurm) return;
  orders.shape = {flags.demand.cpus_per_task, flags.demand.threads_per_core, *unit_of(flags.cpu_bind)};
  if (step.request.exclusive && step.progress.hub != kNobody && !is_exact()) {
    orders.binder_node = grant_.map[0].node;
  }
}

}  // namespace steplace
