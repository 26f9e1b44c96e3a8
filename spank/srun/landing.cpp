#include "spank/srun/landing.hpp"

#include <set>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/stall.hpp"
#include "common/ledger/ancestry.hpp"
#include "common/queue/floor.hpp"
#include "common/queue/life_cycle.hpp"
#include "common/slurm/controller.hpp"

namespace steplace {
namespace {

std::string find_conflict(const State& state, const Floor& floor, const Step& step, const RankMap& map) {
  for (const NodeIndex node : nodes_of(map)) {
    if (const Step* rival = floor.rival(step, node)) {
      return formatted("{} went to {} first", state.allocation.nodes[node].name, state.label(*rival));
    }
  }
  return "";
}

/// False once the job has grown.
bool knows_all(const Allocation& allocation, const NamedMap& map) {
  std::set<std::string_view> unknown;
  for (const NamedRun& run : map) unknown.insert(run.node);
  for (const Node& node : allocation.nodes) unknown.erase(node.name);
  return unknown.empty();
}

Orders orders_for(const State& state, const Floor& floor, const Step& step) {
  Orders orders;
  orders.job = state.allocation.job;
  orders.step = orders.oldest_step = step.progress.id;
  for (const auto& [ticket, other] : state.steps) {
    if (other.progress.id == kUnknown) continue;
    orders.oldest_step = std::min(orders.oldest_step, other.progress.id);
    if (step.descends_from(other)) orders.ancestors.push_back(other.progress.id);
  }
  for (const auto& sleeper : state.sleepers.index().sleepers) {
    if (sleeper.id != kUnknown) orders.oldest_step = std::min(orders.oldest_step, sleeper.id);
  }
  // Slurm numbers the steps that it is creating now before they tell us, and one may be older than this one.
  orders.oldest_step = std::max(0, orders.oldest_step - static_cast<int>(state.step_count()));

  auto nodes = nodes_of(step.progress.map);
  orders.variables_to_set = {{"STEPLACE_RANK0_NODE", state.allocation.nodes[nodes[0]].name},
                             {"STEPLACE_NODES", state.allocation.host_list(nodes)}};
  if (state.opted_in) orders.variables_to_set[kStepMarker] = full_id(orders.job, orders.step);
  if (step.request.exclusive || floor.enclosure(step) != nullptr) {
    // An mpirun in a task takes its hosts from here. SLURM_JOB_NODELIST keeps the job's.
    std::sort(nodes.begin(), nodes.end());
    orders.variables_to_set["SLURM_NODELIST"] = state.allocation.host_list(nodes);
  }
  return orders;
}

/// For a step that has no conflict: whoever is on its nodes may be there.
Pass pass_for(const State& state, const Step& step, const Orders& orders) {
  Pass pass{orders.job,       orders.step, step.request.exclusive, step.request.shares_with_any,
            orders.ancestors, {}};
  std::vector<bool> is_mine(state.allocation.nodes.size());
  for (const Run& run : step.progress.map) is_mine[run.node] = true;
  for (const auto& [ticket, other] : state.steps) {
    if (other.progress.id == kUnknown || ticket == step.ticket || step.descends_from(other) ||
        other.request.shares_with_any || pass.shares_with_any ||
        !(pass.exclusive || other.request.exclusive)) {
      continue;
    }
    if (any_of(other.progress.map, [&](const Run& run) -> bool { return is_mine[run.node]; })) {
      pass.partners.push_back(other.progress.id);
    }
  }
  return pass;
}

}  // namespace

std::optional<Landing> land(Ledger& ledger, const Application& application, int id, const NamedMap& map) {
  Landing landing;
  bool has_new_node = false;
  const auto enter = [&](Changes& changes) {
    const State& state = changes.state();
    const Step* mine = ledger.own_step(state);
    // As a rule it is where it was sent, and no name has to be looked up.
    RankMap ranks = mine != nullptr ? mine->progress.map : RankMap{};
    const bool is_as_granted = with_names(ranks, state.allocation) == map;
    has_new_node = !has_new_node && !is_as_granted && !knows_all(state.allocation, map);
    if (has_new_node) return;
    if (mine == nullptr || !mine->request.owner.signed_in) {
      mine = state.find(application.submit_late(ledger, changes));
    }
    if (!is_as_granted) ranks = with_indexes(map, state.allocation, "Slurm");
    const Floor floor(state, changes.time());
    landing.conflict = find_conflict(state, floor, *mine, ranks);
    if (!landing.conflict.empty()) return;
    start(changes, *mine, id, ranks);
    landing.orders = orders_for(state, floor, *mine);
    landing.pass = pass_for(state, *mine, landing.orders);
    if (application.options().show_map) landing.map_lines = describe(ranks, state.allocation);
  };
  if (!ledger.update(enter)) return std::nullopt;
  if (has_new_node) {
    ledger.check_job();
    if (!ledger.update(enter)) return std::nullopt;
  }
  landing.orders.ledger_folder = ledger.folder();
  landing.orders.print_bindings = application.options().report_bindings;
  landing.orders.confine = application.options().confine;
  return landing;
}

NamedMap ask_for_map(std::uint32_t job, int id, bool heterogeneous) {
  const StallWatch watch(Stall::Cause::controller, "");
  NamedMap map;
  if (heterogeneous) {
    for (const auto& part : controller::live_steps(job)) {
      for (const auto& node : part.nodes) {
        if (part.id == id) map.push_back({node, std::max(1, part.tasks / length(part.nodes))});
      }
    }
  } else {
    map = controller::step_map(job, id).value_or(NamedMap{});
  }
  if (map.empty()) fail("the controller does not say where step {} is; try again", full_id(job, id));
  return map;
}

}  // namespace steplace
