#include "coordinator/service/launch_check.hpp"

#include <set>

#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/core/queue/life_cycle.hpp"
#include "common/core/queue/node_occupancy.hpp"
#include "common/slurm/ancestry.hpp"
#include "coordinator/service/admission.hpp"

namespace steplace {
namespace {

/// As a rule a step is where it was sent, and no name has to be looked up.
bool is_as_granted(const State& state, const Step* step, const NamedMap& map) {
  return step != nullptr && with_names(step->progress.map, state.allocation) == map;
}

/// For a step that has no conflict: whoever is on its nodes may be there.
SharingClaim claim_of(const State& state, const Step& step) {
  const Request& request = step.request;
  SharingClaim claim{state.allocation.job, step.progress.id, request.exclusive, request.shares_with_any};
  for (const Ticket ticket : request.ancestors) {
    const Step* ancestor = state.find(ticket);
    if (ancestor != nullptr && ancestor->progress.id != kUnknown)
      claim.ancestors.push_back(ancestor->progress.id);
  }
  std::set<int> partners;
  for (const NodeIndex node : nodes_of(step.progress.map)) {
    for (const Tenant& tenant : state.index.tenants_of(node)) {
      const Step& other = *tenant.step;
      if (&other != &step && other.progress.id != kUnknown && !step.descends_from(other) &&
          need_consent_to_share(request, other.request)) {
        partners.insert(other.progress.id);
      }
    }
  }
  claim.partners.assign(partners.begin(), partners.end());
  return claim;
}

}  // namespace

bool has_all_nodes(const State& state, const request::Created& created) {
  if (is_as_granted(state, state.find_by_owner(created.step.owner), created.map)) return true;
  std::set<std::string_view> unknown;
  for (const NamedRun& run : created.map) unknown.insert(run.node);
  for (const Node& node : state.allocation.nodes) unknown.erase(node.name);
  return unknown.empty();
}

std::pair<Ticket, std::optional<answer::Conflict>> check_launch(Changes& changes,
                                                                const request::Created& created) {
  const State& state = changes.state();
  const Step* mine = state.find_by_id(created.id);
  if (mine == nullptr) mine = state.find_by_owner(created.step.owner);
  const RankMap map = is_as_granted(state, mine, created.map)
                          ? mine->progress.map
                          : with_indexes(created.map, state.allocation, "Slurm");
  if (mine == nullptr || !mine->request.owner.signed_in)
    mine = state.find(admit_created(changes, created.step, mine));

  const NodeOccupancy occupancy(state, changes.time());
  for (const NodeIndex node : created.launched_in ? std::vector<NodeIndex>{} : nodes_of(map)) {
    if (const Step* rival = occupancy.rival(*mine, node)) {
      return {mine->ticket,
              answer::Conflict{
                  formatted("{} went to {} first", state.allocation.nodes[node].name, state.label(*rival))}};
    }
  }
  if (!created.launched_in || mine->progress.phase != Phase::running) start(changes, *mine, created.id, map);
  return {mine->ticket, std::nullopt};
}

answer::Launch launch_of(const State& state, const Step& step, bool with_map) {
  const Allocation& allocation = state.allocation;
  auto nodes = nodes_of(step.progress.map);
  answer::Launch launch{.claim = claim_of(state, step)};
  launch.variables = {{"STEPLACE_RANK0_NODE", allocation.nodes[nodes.at(0)].name},
                      {"STEPLACE_NODES", allocation.host_list(nodes)}};
  if (state.opted_in) launch.variables[kStepMarker] = full_id(allocation.job, step.progress.id);
  if (step.request.exclusive || NodeOccupancy(state, 0).enclosure(step) != nullptr) {
    // An mpirun in a task takes its hosts from here. SLURM_JOB_NODELIST keeps the job's.
    std::sort(nodes.begin(), nodes.end());
    launch.variables["SLURM_NODELIST"] = allocation.host_list(nodes);
  }
  launch.job_has_gpus = allocation.has_gpus();
  // An mpirun's daemons have --overlap, and their ranks must keep to the GPUs of the step around them.
  const Demand& demand = step.request.demand;
  const bool borrows_gpus = demand.lets_us_choose_gpus && demand.overlap &&
                            (demand.all_gres || demand.inherits_gpus) && !step.request.ancestors.empty();
  if (step.progress.has_chosen_gpus || borrows_gpus)
    launch.gpu_shares = NodeOccupancy(state, 0).gpu_shares(step);
  if (with_map) launch.map_lines = describe(step.progress.map, allocation);
  return launch;
}

}  // namespace steplace
