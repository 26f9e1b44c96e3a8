#include "common/ledger/takeover.hpp"

#include "common/base/file.hpp"
#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/ledger/ancestry.hpp"
#include "common/ledger/mark.hpp"
#include "common/queue/life_cycle.hpp"
#include "common/request/launchers.hpp"
#include "common/slurm/controller.hpp"
#include "common/slurm/host_list.hpp"
#include "common/slurm/probe_step.hpp"

namespace steplace {
namespace {

Request request_for(const State& state, const Process& srun) {
  Request request;
  request.owner.process = srun;
  if (srun.host == this_host()) {
    request.owner.process = local_process(srun.pid);
    if (const auto parent = step_above(srun.pid, state.allocation.job)) {
      request.ancestors = ancestors_under(state, {*parent});
    }
  }
  return request;
}

/// The controller keeps neither the srun nor the command of a step with --external-launcher. A DVM is as a
/// rule started where the job's sruns are.
bool is_dvm_of_this_host(std::uint32_t job, const controller::LiveStep& live) {
  return live.is_external && any_of(list_folder("/proc"), [&](const std::string& name) {
           const auto pid = parse_int(name);
           if (!pid || !is_own_process(*pid)) return false;
           const auto words = process_words(*pid, "cmdline");
           const auto has_nodes = [&](const std::string& word) {
             constexpr std::string_view kOption = "--nodelist=";
             return !word.starts_with(kOption) ||
                    fold_hosts(expand_hosts(word.substr(kOption.size()))) == fold_hosts(live.nodes);
           };
           return starts_persistent_daemons(words) && contains(words, formatted("--ntasks={}", live.tasks)) &&
                  all_of(words, has_nodes) &&
                  contains(process_words(*pid, "environ"), formatted("SLURM_JOB_ID={}", job));
         });
}

void take_over(Changes& changes, const controller::LiveStep& live) {
  const State& state = changes.state();
  const Allocation& allocation = state.allocation;
  NamedMap named{{live.nodes.at(0), live.tasks}};
  if (live.nodes.size() > 1) named = controller::step_map(allocation.job, live.id).value_or(NamedMap{});
  RankMap map = with_indexes(named, allocation, "Slurm");
  // The parts of a heterogeneous step are listed one by one.
  if (const Step* known = state.find_by_id(live.id)) {
    map.insert(map.begin(), known->progress.map.begin(), known->progress.map.end());
    start(changes, *known, live.id, map);
    return;
  }
  if (map.empty()) return;  // it has ended meanwhile

  Request request = request_for(state, live.srun);
  request.name = live.name;
  request.demand = live.demand;
  request.shares_with_any = live.persistent || is_dvm_of_this_host(allocation.job, live);
  int cpus_of_nodes = 0;
  for (const NodeIndex node : nodes_of(map)) cpus_of_nodes += allocation.nodes[node].resources.cpus;
  request.demand.all_cpus = live.cpus >= cpus_of_nodes;
  const Step& step = *state.find(arrive(changes, request));
  changes.note(Event::started, step, [&](Progress& progress) {
    progress.phase = Phase::running;
    progress.id = live.id;
    progress.map = map;
    progress.arrived = progress.granted = progress.started = live.started;
  });
}

}  // namespace

void adopt_strangers(Changes& changes, const std::vector<controller::LiveStep>& live, const Policy& policy) {
  const State& state = changes.state();
  for (const auto& step : live) {
    const bool is_known = state.find_by_id(step.id) != nullptr || state.find_by_owner(step.srun) != nullptr;
    if (is_known || step.name == kProbeStepName) continue;
    if (!policy.recall(state.allocation, {LinkKind::after, std::to_string(step.id)}))
      take_over(changes, step);
  }
}

void take_over_steps(Changes& changes) {
  const State& state = changes.state();
  // Marks first: an srun drops its mark only after its step is in the controller's list.
  const auto creating = Mark::holders(state.allocation.job);
  auto live = controller::live_steps(state.allocation.job);
  std::erase_if(live, [](const auto& step) { return step.name == kProbeStepName; });
  std::stable_sort(live.begin(), live.end(), [](const auto& a, const auto& b) { return a.id < b.id; });
  for (const auto& step : live) take_over(changes, step);

  for (const int pid : creating) {
    const Process srun = local_process(pid);
    if (state.find_by_owner(srun) != nullptr) continue;
    // What it asks for is unknown. By default a step takes all that the job has on a node.
    Request request = request_for(state, srun);
    const std::int64_t memory = state.allocation.nodes[0].resources.memory_mb;
    request.demand = {
        .memory_per_node = memory == kAnyMemory ? 0 : memory, .all_cpus = true, .all_gres = true};
    changes.note(Event::claimed, *state.find(arrive(changes, request)), [&](Progress& progress) {
      progress.phase = Phase::starting;
      progress.granted = changes.time();
    });
  }
}

}  // namespace steplace
