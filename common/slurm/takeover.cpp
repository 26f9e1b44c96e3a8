#include "common/slurm/takeover.hpp"

#include "common/base/file.hpp"
#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/core/request/launchers.hpp"
#include "common/host_list/host_list.hpp"
#include "common/slurm/ancestry.hpp"
#include "common/slurm/controller.hpp"
#include "common/slurm/creation_mark.hpp"
#include "common/slurm/probe_step.hpp"

namespace steplace {
namespace {

FoundStep step_of(const Process& srun, std::uint32_t job) {
  FoundStep found;
  found.request.owner.process = srun;
  // An srun in a container gives a pid that is another process's here.
  const auto words =
      srun.host == this_host() ? process_words(srun.pid, "cmdline") : std::vector<std::string>{};
  if (!words.empty() && base_name(words[0]) == "srun" && is_own_process(srun.pid)) {
    found.request.owner.process = local_process(srun.pid);
    found.parent = step_above(srun.pid, job);
  }
  return found;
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

void enter(Changes& changes, const FoundStep& found) {
  const State& state = changes.state();
  const Allocation& allocation = state.allocation;
  const RankMap map = with_indexes(found.map, allocation, "Slurm");
  Request request = found.request;
  if (found.parent) request.ancestors = state.with_ancestors({*found.parent});
  int cpus_of_nodes = 0;
  for (const NodeIndex node : nodes_of(map)) cpus_of_nodes += allocation.nodes[node].resources.cpus;
  request.demand.all_cpus = found.cpus >= cpus_of_nodes;
  if (found.id == kUnknown) {
    // What it asks for is unknown. By default a step takes all that the job has on a node.
    const std::int64_t memory = allocation.nodes[0].resources.memory_mb;
    request.demand = {
        .memory_per_node = memory == kAnyMemory ? 0 : memory, .all_cpus = true, .all_gres = true};
  }
  const Step step{state.last_ticket + 1, std::move(request), {.arrived = changes.time()}};
  changes.note(Event::arrived, step, [](Progress& /*progress*/) {});
  changes.note(found.id == kUnknown ? Event::claimed : Event::started, step, [&](Progress& progress) {
    progress.phase = found.id == kUnknown ? Phase::starting : Phase::running;
    progress.id = found.id;
    progress.map = map;
    progress.granted = changes.time();
    if (found.id == kUnknown) return;
    progress.arrived = progress.granted = progress.started = std::min(found.started, changes.time());
  });
}

}  // namespace

std::vector<FoundStep> describe_steps(std::uint32_t job, std::vector<controller::LiveStep> live,
                                      const std::function<bool(int)>& is_known) {
  std::ranges::stable_sort(live, {}, &controller::LiveStep::id);
  std::vector<FoundStep> steps;
  for (const auto& part : live) {
    if (part.name == kProbeStepName || (is_known && is_known(part.id))) continue;
    NamedMap map{{part.nodes.at(0), part.tasks}};
    if (part.nodes.size() > 1) map = controller::step_map(job, part.id).value_or(NamedMap{});
    if (map.empty()) continue;  // It has ended meanwhile.
    // The parts of a heterogeneous step are listed one by one.
    if (steps.empty() || steps.back().id != part.id) {
      FoundStep& found = steps.emplace_back(step_of(part.srun, job));
      found.id = part.id;
      found.request.name = part.name;
      found.request.demand = part.demand;
      found.request.shares_with_any = part.persistent || is_dvm_of_this_host(job, part);
      found.started = part.started;
    }
    steps.back().map.insert(steps.back().map.end(), map.begin(), map.end());
    steps.back().cpus += part.cpus;
  }
  return steps;
}

std::vector<FoundStep> find_steps(std::uint32_t job, const std::function<bool(int)>& is_known) {
  // Marks first: an srun drops its mark only after its step is in the controller's list.
  const auto creating = CreationMark::holders(job);
  auto steps = describe_steps(job, controller::live_steps(job), is_known);
  for (const int pid : creating) steps.push_back(step_of(local_process(pid), job));
  return steps;
}

void take_over(Changes& changes, const std::vector<FoundStep>& found) {
  const State& state = changes.state();
  for (const FoundStep& step : found) {
    const Step* same_srun = state.find_by_owner(step.request.owner);
    const bool is_known = step.id == kUnknown
                              ? same_srun != nullptr
                              : state.find_by_id(step.id) != nullptr ||
                                    (same_srun != nullptr && same_srun->progress.id == kUnknown);
    if (!is_known) enter(changes, step);
  }
}

}  // namespace steplace
