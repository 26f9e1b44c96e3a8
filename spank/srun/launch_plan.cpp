#include "spank/srun/launch_plan.hpp"

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/core/placement/amounts.hpp"
#include "common/core/request/compose.hpp"
#include "common/core/request/task_count.hpp"
#include "common/host_list/host_list.hpp"
#include "common/slurm/release.hpp"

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

OptionChange set(const char* name, std::string value) {
  return {OptionChange::Kind::set, name, std::move(value)};
}

OptionChange reset(const char* name) {
  return {OptionChange::Kind::reset, name};
}

class Planner {
 public:
  Planner(const Options& options, const SrunFlags& flags, const answer::Grant& grant,
          const LaunchFacts& facts)
      : options_(options), flags_(flags), grant_(grant), facts_(facts) {}

  LaunchPlan plan() && {
    check_map(options_, flags_, map_);
    plan_.promises_map = !options_.placing_option.empty() || !flags_.arbitrary.empty();
    plan_.is_arbitrary = needs_arbitrary();
    plan_.overlaps = overlaps();
    plan_.wanted_binder = wanted_binder();
    plan_nodes();
    plan_distribution();
    if (plan_.overlaps) plan_.before_creation.push_back({OptionChange::Kind::set_flag, "overlap"});
    if (asks_for_all_gpus_) {
      ask_for_all_gpus();
    } else if (plan_.overlaps && has_gpus_to_share_out()) {
      plan_gpus_by_node();
    }
    plan_cpus();
    plan_tres_per_task();
    plan_variables();
    return std::move(plan_);
  }

 private:
  /// An exclusive step overlaps nothing, but says so to Slurm: srun hears of a step's end before the
  /// controller does, which would now and then refuse the next step on those nodes and have it ask again.
  [[nodiscard]] bool overlaps() const {
    // Under --overlap, Slurm charges --mem-per-gpu twice for GPUs that the step has not named.
    const bool counts_alike = !has_gpus_to_share_out() && request_.demand.memory_per_gpu == 0;
    return grant_.step.overlaps() || (request_.exclusive && counts_alike);
  }

  /// Under --overlap, Slurm 22.05 silently gives a step of several nodes fewer GPUs than its total, and 23.02
  /// may refuse it. The total is that of --gpus, or follows from --ntasks-per-gpu.
  [[nodiscard]] bool has_gpus_to_share_out() const {
    return (flags_.gpus > 0 || flags_.demand.tasks_per_gpu > 0) && nodes_ > 1 && !flags_.demand.overlap;
  }

  [[nodiscard]] bool needs_arbitrary() const {
    if (!flags_.arbitrary.empty()) return true;
    // Such a step may be created without its -c, and Slurm would then not know a node's room.
    const bool hides_its_size = is_exact_ && (progress_.crowds_in || request_.demand.forced);
    if (nodes_ == 1 || !(options_.steers() || hides_its_size) || tasks_ > kMostArbitraryRanks) return false;
    const int plane = request_.spec.plane;
    // No call tells a user whether the job's partition has a topology.
    if (release::kMayLayOutByTopology && plane == 0 && (plan_.promises_map || tasks_ % nodes_ != 0))
      return true;
    if (flags_.packs || plane > 1) {
      // Slurm would fill a node past the limits that it does not count.
      const Demand& demand = request_.demand;
      return plan_.promises_map || hides_its_size || demand.tasks_per_node > 0 ||
             demand.tasks_per_socket > 0 || demand.tasks_per_core > 0 || demand.tasks_per_gpu > 0;
    }
    // Left to itself, Slurm overfills the small nodes of an uneven allocation.
    return !is_slurm_layout(map_, plane);
  }

  /// What plain srun would tell the nodes. Its default goes by the node count that it asks for, which we
  /// change.
  [[nodiscard]] std::string plain_distribution() const {
    if (flags_.takes_no_memory || flags_.names_layout) return flags_.distribution;
    // The controller makes that count, after srun has chosen its default.
    const bool is_uncounted = is_counted_by_cpus(flags_) && !flags_.counting.cpus_of_whole_job;
    const bool is_one_a_node = tasks_ <= std::min(nodes_, plain_least_nodes(flags_, tasks_));
    const bool is_cyclic = request_.spec.plane == 1 || (is_one_a_node && !is_uncounted);
    return (is_cyclic ? "cyclic" : "block") + (flags_.distribution.empty() ? "" : "," + flags_.distribution);
  }

  /// Whether srun comes to the grant's task count by itself, once it has the nodes.
  [[nodiscard]] bool srun_keeps_task_count() const {
    // srun is past its check for this, and a step with more nodes than tasks crashes the controller of 22.05.
    if (facts_.tasks < nodes_ || asks_for_all_gpus_) return false;
    // It may yet count again, over the number that it has from the file.
    if (flags_.programs) return false;
    if (flags_.tasks > 0) return flags_.tasks == tasks_;
    return flags_.tasks_for_each_node == 0 && !flags_.has_cpus_per_task && tasks_ == nodes_;
  }

  [[nodiscard]] bool fills_sockets_itself() const {
    return is_exact_ && request_.demand.all_cpus && plan_.is_arbitrary && flags_.arbitrary.empty() &&
           facts_.site_binds_tasks;
  }

  [[nodiscard]] Binder wanted_binder() const {
    const auto unit = unit_of(flags_.cpu_bind);
    if (!unit) return Binder::slurm;
    // Slurm gives each overlapping step the same first CPUs, which is right only for one that has the node to
    // itself.
    const bool has_company =
        !request_.exclusive || grant_.step.has_link(LinkKind::share) || request_.ancestors.empty();
    const bool is_uncounted = progress_.crowds_in || (request_.demand.forced && facts_.has_node_half);
    if (progress_.hub != kNobody || (is_uncounted && has_company && is_exact_)) {
      return unit == Unit::none ? Binder::slurm : Binder::apart;
    }
    return fills_sockets_itself() ? Binder::block : Binder::slurm;
  }

  void plan_nodes() {
    auto& changes = plan_.before_creation;
    // The grant has taken the first two into account, and they would make srun edit the list.
    changes = {reset("exclude"), reset("relative"),
               set("nodelist",
                   fold_hosts(plan_.is_arbitrary ? node_of_each_rank(grant_.map) : nodes_of(grant_.map))),
               set("nodes", std::to_string(nodes_))};
    if (plan_.is_arbitrary || !srun_keeps_task_count())
      changes.push_back(set("ntasks", std::to_string(tasks_)));
    // 23.02 and 23.11 would take it for each node's count, and multiply.
    if (tasks_ != nodes_ * flags_.demand.tasks_per_node) changes.push_back(reset("ntasks-per-node"));
  }

  void plan_distribution() {
    const std::string plain = plain_distribution();
    if (!plan_.is_arbitrary || !flags_.arbitrary.empty()) {
      if (plain != flags_.distribution) plan_.before_creation.push_back(set("distribution", plain));
      return;
    }
    plan_.before_creation.push_back(set("distribution", "arbitrary"));
    // The nodes bind by the launch's distribution, which may have the socket level that `arbitrary` lacks.
    const auto words = split(plain, "=");
    plan_.before_launch.push_back(words.empty() ? reset("distribution") : set("distribution", plain));
    if (words.empty()) plan_.setup.variables_to_unset.emplace_back("SLURM_DISTRIBUTION");
    if (!words.empty()) plan_.setup.variables_to_set["SLURM_DISTRIBUTION"] = words[0];
    if (words.size() > 1) plan_.setup.variables_to_set["SLURM_DIST_PLANESIZE"] = words[1];
  }

  void plan_gpus_by_node() {
    const int gpus = flags_.gpus;
    const std::string total = facts_.option("gpus");
    const bool is_by_node = facts_.options.contains("gpus-per-node");
    if (gpus == 0 || (is_by_node ? gpus >= std::int64_t{flags_.gpus_per_node} * nodes_
                                 : facts_.options.contains("gpus-per-task")))
      return;
    plan_.before_creation.push_back(reset("gpus"));
    if (release::kExportsGpuOptions) plan_.setup.variables_to_set["SLURM_GPUS"] = total;
    if (is_by_node) return;
    if (gpus % nodes_ != 0 || contains(total, ',')) {
      fail(
          "--gpus={} cannot be shared out evenly over {} nodes that other steps use too; give "
          "--gpus-per-node",
          total, nodes_);
    }
    plan_.before_creation.push_back(
        set("gpus-per-node", total.substr(0, total.rfind(':') + 1) + std::to_string(gpus / nodes_)));
    if (release::kExportsGpuOptions) plan_.setup.variables_to_unset.emplace_back("SLURM_GPUS_PER_NODE");
  }

  [[nodiscard]] std::string gpu_bind() const {
    if (facts_.options.contains("gpu-bind")) return facts_.option("gpu-bind");
    for (const auto& item : split(facts_.option("tres-bind"), "+")) {
      if (item.starts_with("gres/gpu:")) return item.substr(item.find(':') + 1);
    }
    const Demand& demand = request_.demand;
    if (demand.tasks_per_gpu > 0) return formatted("single:{}", demand.tasks_per_gpu);
    return gpus_in(demand.gres_per_task) > 0 ? formatted("per_task:{}", gpus_in(demand.gres_per_task)) : "";
  }

  /// A cgroup may hold the step to the GPUs that Slurm gives it, and the node half must be able to choose
  /// any.
  void ask_for_all_gpus() {
    auto& changes = plan_.before_creation;
    for (const char* name : kGpuOptions) changes.push_back(reset(name));
    const auto names_a_gpu = [](const std::string& item) { return gpus_in(parse_gres(item)) > 0; };
    std::erase_if(tres_per_task_, names_a_gpu);
    auto gres = split(facts_.option("gres"), ",");
    std::erase_if(gres,
                  [&](const std::string& item) { return parse_gres(item).empty() || names_a_gpu(item); });
    // srun has put "gres:" or "gres/" before each.
    for (auto& item : gres)
      item = item.substr(item.starts_with("gres") ? std::string_view("gres/").size() : 0);
    // Slurm 22.05 takes a count without a type to be of one type.
    for (const auto& [name, count] : grant_.jobs_gpus) {
      if (name != "gpu" || grant_.jobs_gpus.size() == 1) gres.push_back(formatted("{}:{}", name, count));
    }
    changes.push_back(set("gres", join(gres, ",")));
    if (const std::int64_t each = request_.demand.memory_per_gpu; each > 0) {
      changes.push_back(set("mem", formatted("{}M", each * grant_.most_gpus)));
    }
    plan_.setup.gpu_bind = gpu_bind();
    tell_tasks_of_gpu_options();
  }

  /// As srun would, had it kept them.
  void tell_tasks_of_gpu_options() {
    const auto tell = [&](const char* variable, const std::string& value) {
      if (!value.empty()) plan_.setup.variables_to_set[variable] = value;
    };
    if (request_.demand.tasks_per_gpu > 0)
      tell("SLURM_NTASKS_PER_TRES", std::to_string(request_.demand.tasks_per_gpu));
    if (!release::kExportsGpuOptions) return;
    tell("SLURM_GPUS", facts_.option("gpus"));
    tell("SLURM_GPUS_PER_NODE", facts_.option("gpus-per-node"));
    tell("SLURM_GPUS_PER_SOCKET", facts_.option("gpus-per-socket"));
    tell("SLURM_CPUS_PER_GPU", facts_.option("cpus-per-gpu"));
    tell("SLURM_MEM_PER_GPU", facts_.option("mem-per-gpu"));
    tell("SLURM_TRES_PER_TASK", facts_.option("tres-per-task"));
    if (!release::kNamesGpusAsTres) {
      tell("SLURM_GPUS_PER_TASK", facts_.option("gpus-per-task"));
      tell("SLURM_GPU_BIND", facts_.option("gpu-bind"));
    } else if (!plan_.setup.gpu_bind.empty()) {
      tell("SLURM_TRES_BIND", "gres/gpu:" + plan_.setup.gpu_bind);
    }
  }

  void plan_tres_per_task() {
    if (tres_per_task_ == split(facts_.option("tres-per-task"), ",")) return;
    plan_.before_creation.push_back(reset("tres-per-task"));
    if (!tres_per_task_.empty())
      plan_.before_creation.push_back(set("tres-per-task", join(tres_per_task_, ",")));
  }

  /// --cpus-per-gpu goes by the GPUs that we choose, not by all that Slurm gives the step.
  [[nodiscard]] int cpus_per_task() const {
    const int of_gpus = clamped(std::int64_t{flags_.demand.cpus_per_gpu} * grant_.most_gpus);
    return std::max(flags_.demand.cpus_per_task, of_gpus / ((tasks_ + nodes_ - 1) / nodes_));
  }

  void plan_cpus() {
    TaskSetup& setup = plan_.setup;
    setup.binder = facts_.has_node_half ? plan_.wanted_binder : Binder::slurm;
    if (is_exact_ && (setup.binder != Binder::slurm || fills_sockets_itself())) {
      ask_for_all_cpus();
    } else if (is_exact_ && asks_for_all_gpus_ && flags_.demand.cpus_per_gpu > 0) {
      plan_.before_creation.push_back(set("cpus-per-task", std::to_string(cpus_per_task())));
      if (!release::kCpusPerGpuIsExact) setup.variables_to_unset.emplace_back("SLURM_CPUS_PER_TASK");
    }
    if (setup.binder == Binder::slurm) return;
    setup.shape = {cpus_per_task(), flags_.demand.threads_per_core, *unit_of(flags_.cpu_bind)};
    if (request_.exclusive && progress_.hub != kNobody && !is_exact_) setup.binder_node = grant_.map[0].node;
  }

  /// With -c or --exact, Slurm picks some cores for the step and a cpuset may hold it to them. Without, the
  /// node half may choose among all of the job's.
  void ask_for_all_cpus() {
    auto& changes = plan_.before_creation;
    changes.insert(changes.end(), {reset("cpus-per-task"), reset("exact")});
    // From 23.11, -c is copied here.
    std::erase_if(tres_per_task_, [](const std::string& item) { return item.starts_with("cpu"); });
    if (!flags_.has_cpus_per_task) return;
    const std::string cpus = std::to_string(flags_.demand.cpus_per_task);
    plan_.before_launch.push_back(set("cpus-per-task", cpus));
    plan_.setup.variables_to_set["SLURM_CPUS_PER_TASK"] = cpus;
  }

  void plan_variables() {
    if (facts_.is_whole_step && plan_.is_arbitrary)
      plan_.srun_variables[kPmiMappingVariable] = pmi_process_mapping(map_);
    if (facts_.is_whole_step && facts_.has_node_half && nodes_ > 1)
      plan_.srun_variables[kSteeredVariable] = "1";
    if (flags_.tasks_per_node_typed && flags_.demand.tasks_per_node > 0) {
      plan_.setup.variables_to_set["SLURM_NTASKS_PER_NODE"] = std::to_string(flags_.demand.tasks_per_node);
    }
    if (!options_.steers()) return;
    // srun would take these for a nested step's own options, and fail or put all of its ranks on one CPU.
    auto& unset = plan_.setup.variables_to_unset;
    unset.emplace_back("SLURM_CPU_BIND");
    if (!flags_.arbitrary.empty()) unset.insert(unset.end(), {"SLURM_DISTRIBUTION", "SLURM_HOSTFILE"});
  }

  const Options& options_;
  const SrunFlags& flags_;
  const answer::Grant& grant_;
  const LaunchFacts& facts_;
  const Request& request_ = grant_.step.request;
  const Progress& progress_ = grant_.step.progress;
  const RankMap& map_ = progress_.map;
  const int nodes_ = length(shares(map_));
  const int tasks_ = task_count(map_);
  const bool is_exact_ = !flags_.demand.all_cpus;
  const bool asks_for_all_gpus_ = progress_.has_chosen_gpus && names_gpus(grant_.step);
  std::vector<std::string> tres_per_task_ = split(facts_.option("tres-per-task"), ",");
  LaunchPlan plan_;
};

}  // namespace

LaunchPlan plan_launch(const Options& options, const SrunFlags& flags, const answer::Grant& grant,
                       const LaunchFacts& facts) {
  return Planner(options, flags, grant, facts).plan();
}

}  // namespace steplace
