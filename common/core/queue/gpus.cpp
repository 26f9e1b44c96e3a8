#include "common/core/queue/gpus.hpp"

#include "common/base/lists.hpp"
#include "common/core/placement/amounts.hpp"

namespace steplace {
namespace {

Gres only_gpus(Gres gres) {
  std::erase_if(gres, [](const auto& entry) { return !is_gpu(entry.first); });
  return gres;
}

Gres gpus_of(const Step& step, const Node& host, int tasks) {
  return only_gpus(usage(step.request.demand, host, tasks).gres);
}

/// How many of those are of no named type.
std::int64_t untyped(const Gres& gpus) {
  std::int64_t count = 0;
  for (const auto& [name, some] : gpus) count += name == "gpu" ? some : -some;
  return std::max<std::int64_t>(count, 0);
}

/// A step that Slurm has given its GPUs has them from the node, whatever it runs inside.
const Tenant* lender_to(const State& state, const Step& tenant, NodeIndex node) {
  return tenant.progress.has_chosen_gpus ? gpu_lender(state, tenant, node) : nullptr;
}

}  // namespace

bool names_gpus(const Step& step) {
  const Demand& demand = step.request.demand;
  return !demand.overlap && !demand.all_gres && !demand.inherits_gpus &&
         (gpus_in(demand.gres_per_node) > 0 || gpus_in(demand.gres_per_task) > 0 || demand.tasks_per_gpu > 0);
}

bool takes_jobs_gpus(const Step& step) {
  const Demand& demand = step.request.demand;
  return !demand.overlap && !step.request.shares_with_any && (demand.all_gres || demand.inherits_gpus);
}

bool can_have_gpus_chosen(const Step& step) {
  return step.request.demand.lets_us_choose_gpus && step.request.picker == Picker::queue &&
         (names_gpus(step) || takes_jobs_gpus(step));
}

const Tenant* gpu_lender(const State& state, const Step& step, NodeIndex node) {
  for (const Ticket ticket : step.request.ancestors) {
    for (const Tenant& tenant : state.index.tenants_of(node)) {
      if (tenant.step->ticket == ticket && names_gpus(*tenant.step)) return &tenant;
    }
  }
  return nullptr;
}

bool has_uncounted_gpus(const State& state, NodeIndex node) {
  return any_of(state.index.tenants_of(node), [](const Tenant& tenant) {
    const Step& step = *tenant.step;
    return step.progress.has_chosen_gpus || (names_gpus(step) && (step.overlaps() || step.request.exclusive));
  });
}

bool keeps_gpus_from(const State& state, const Step& tenant, const Step& step, NodeIndex node,
                     bool is_stranger) {
  if (tenant.ticket == step.ticket || step.descends_from(tenant) || tenant.descends_from(step)) return false;
  return names_gpus(tenant) ||
         (is_stranger && takes_jobs_gpus(tenant) && gpu_lender(state, step, node) == nullptr);
}

Gres gpus_out_of_reach(const State& state, const Tenant& tenant, const Step& step, NodeIndex node,
                       bool is_stranger) {
  const Node& host = state.allocation.hardware(node);
  const Tenant* lender = gpu_lender(state, step, node);
  const bool lends = lender == &tenant;
  if (!lends && (!keeps_gpus_from(state, *tenant.step, step, node, is_stranger) ||
                 lender_to(state, *tenant.step, node) != lender)) {
    return {};
  }
  Gres theirs = gpus_of(*tenant.step, host, tenant.tasks);
  // GPUs of no named type may be of any.
  const std::int64_t of_any_type = untyped(theirs);
  Gres gpus = only_gpus(host.resources.gres);
  for (auto& [name, count] : gpus) {
    const std::int64_t had = std::min(count, theirs[name] + (name == "gpu" ? 0 : of_any_type));
    count = lends ? count - had : had;
  }
  return gpus;
}

int gpus_in_use(const State& state, NodeIndex node) {
  const Node& host = state.allocation.hardware(node);
  int count = 0;
  for (const Tenant& tenant : state.index.tenants_of(node)) {
    const Step& step = *tenant.step;
    if ((names_gpus(step) || takes_jobs_gpus(step)) && lender_to(state, step, node) == nullptr) {
      count += gpus_in(gpus_of(step, host, tenant.tasks));
    }
  }
  return std::min(count, gpus_in(host.resources.gres));
}

std::vector<std::vector<GpuCount>> wanted_gpus(const Allocation& allocation, const Step& step) {
  const auto runs = shares(step.progress.map);
  const int nodes = length(runs);
  std::vector<std::vector<GpuCount>> wanted(nodes);
  const Demand& demand = step.request.demand;
  const int total =
      gpus_in(demand.gres_per_task) > 0 || demand.tasks_per_gpu > 0 ? 0 : step.request.spec.gpus;
  for (int at = 0; at < nodes && names_gpus(step); ++at) {
    const Node& node = allocation.nodes[runs[at].node];
    Gres gpus = gpus_of(step, node, runs[at].tasks);
    gpus["gpu"] = std::max<std::int64_t>(gpus["gpu"], total / nodes + (at < total % nodes ? 1 : 0));
    // Slurm puts more tasks on them than --ntasks-per-gpu says, rather than add GPUs.
    if (demand.tasks_per_gpu > 0 && step.request.spec.gpus == 0 && gpus_in(demand.gres_per_node) > 0)
      gpus = only_gpus(demand.gres_per_node);
    // With one type, all are to be of that.
    if (gpus.size() == 2) gpus.rbegin()->second = gpus["gpu"];
    for (const auto& [type, indexes] : node.gpus) {
      const auto typed = gpus.find("gpu:" + type);
      if (typed != gpus.end()) wanted[at].push_back({static_cast<int>(typed->second), indexes});
    }
    if (const auto rest = untyped(gpus); rest > 0) wanted[at].push_back({static_cast<int>(rest), ""});
  }
  return wanted;
}

}  // namespace steplace
