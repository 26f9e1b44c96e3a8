#include "common/core/queue/node_occupancy.hpp"

#include "common/base/lists.hpp"
#include "common/core/placement/amounts.hpp"
#include "common/core/queue/sharing_claim.hpp"

namespace steplace {
namespace {

/// Joiners of one hub, and the hub, have the same.
Ticket party_of(const Step& step) {
  return step.progress.hub != kNobody ? step.progress.hub : step.ticket;
}

bool agree_to_share(const Step& one, const Step& other, NodeIndex node) {
  const bool meet_here = one.progress.meeting_node == node || other.progress.meeting_node == node;
  return (meet_here && party_of(one) == party_of(other)) || one.links_to(LinkKind::share, other.ticket) ||
         other.links_to(LinkKind::share, one.ticket);
}

/// Slurm counts nothing for a step that overlaps, and we count its tasks' CPUs.
Demand cpus_only(Demand demand) {
  demand.all_cpus = false;
  demand.all_gres = false;
  return demand;
}

/// The GRES whose use alone leaves the least room. Of "gpu" and a type of it that is as short, "gpu".
std::string scarcest_gres(const Demand& demand, const Node& host, const Gres& left) {
  std::map<int, std::string> by_room;
  for (const auto& [name, count] : left) {
    Resources others_free = host.resources;
    others_free.gres[name] = count;
    by_room.try_emplace(room(demand, host, others_free), name);
  }
  return by_room.begin()->second;
}

}  // namespace

NodeOccupancy::NodeOccupancy(const State& state, Micros time) : state_(&state) {
  for (const Step* step : state.index.unplaced) {
    if (time - step->progress.granted <= kPlacingTime) being_placed_.push_back(step);
  }
}

PlacementSpec NodeOccupancy::spec_of(const Step& step) {
  PlacementSpec spec = step.request.spec;
  if (!step.progress.replay.empty()) spec.map = step.progress.replay;
  if (step.progress.meeting_node != kUnknown) spec.rank0 = {step.progress.meeting_node};
  return spec;
}

/// A step and those of its ancestors that are not `other`'s too: what they agreed to holds for the step.
std::vector<const Step*> NodeOccupancy::own_line(const Step& step, const Step& other) const {
  std::vector<const Step*> line{&step};
  for (const Ticket ticket : step.request.ancestors) {
    const Step* ancestor = state_->find(ticket);
    if (ancestor != nullptr && !other.descends_from(*ancestor)) line.push_back(ancestor);
  }
  return line;
}

/// `other` cannot end before that child does, which may be waiting for `step`.
bool NodeOccupancy::joins_a_child_of(const Step& step, const Step& other, NodeIndex node) const {
  return step.progress.meeting_node == node && any_of(tenants(node), [&](const Tenant& tenant) {
           return party_of(*tenant.step) == party_of(step) && tenant.step->descends_from(other);
         });
}

NodeOccupancy::Relation NodeOccupancy::relation(const Step& step, const Step& other, NodeIndex node) const {
  if (step.ticket == other.ticket || step.descends_from(other) || other.descends_from(step) ||
      step.request.shares_with_any || other.request.shares_with_any) {
    return Relation::ignored;
  }
  const bool nested = !step.request.ancestors.empty() || !other.request.ancestors.empty();
  if (!nested && step.progress.links.empty() && other.progress.links.empty()) return Relation::stranger;
  if (joins_a_child_of(step, other, node)) return Relation::partner;
  for (const Step* mine : own_line(step, other)) {
    for (const Step* theirs : own_line(other, step)) {
      if (agree_to_share(*mine, *theirs, node)) return Relation::partner;
    }
  }
  const bool same_roof = any_of(tenants(node), [&](const Tenant& tenant) {
    return step.descends_from(*tenant.step) && other.descends_from(*tenant.step);
  });
  return same_roof || party_of(step) == party_of(other) ? Relation::kin : Relation::stranger;
}

bool NodeOccupancy::may_land_on(const Step& step, const Step& unplaced, NodeIndex node) const {
  const PlacementSpec& spec = unplaced.request.spec;
  const bool pinned = spec.max_nodes > 0 && length(spec.required) >= spec.max_nodes;
  return step.request.exclusive && relation(step, unplaced, node) != Relation::ignored &&
         !contains(spec.excluded, node) && (!pinned || contains(spec.required, node));
}

/// What `tenant` keeps from `step`; nothing if it keeps the whole node.
std::optional<Resources> NodeOccupancy::taken_by(const Tenant& tenant, const Step& step,
                                                 NodeIndex node) const {
  const Request& theirs = tenant.step->request;
  const Relation related = relation(step, *tenant.step, node);
  const bool is_apart = related == Relation::kin || related == Relation::stranger;
  if (is_apart && need_consent_to_share(step.request, theirs)) return std::nullopt;
  const bool has_gpus_unknown_to_slurm =
      tenant.step->progress.has_chosen_gpus && keeps_gpus(*tenant.step, step, node);
  if (has_gpus_unknown_to_slurm && step.request.picker == Picker::slurm_when_calm) return std::nullopt;
  Resources taken{0, 0, {}};
  if (step.request.demand.overlap || theirs.demand.overlap) return taken;

  const bool chooses = may_choose_gpus(step, node);
  if (related != Relation::ignored) taken = taken_by_slurms_count(tenant, step, node, related, !chooses);
  if (chooses) {
    std::erase_if(taken.gres, [](const auto& entry) { return is_gpu(entry.first); });
    taken.gres.merge(gpus_out_of_reach(*state_, tenant, step, node, related == Relation::stranger));
  } else if (has_gpus_unknown_to_slurm && (!step.request.shares_with_any || names_gpus(step))) {
    taken.gres = state_->allocation.hardware(node).resources.gres;
  }
  return taken;
}

Resources NodeOccupancy::taken_by_slurms_count(const Tenant& tenant, const Step& step, NodeIndex node,
                                               Relation related, bool with_gpus) const {
  const Demand& theirs = tenant.step->request.demand;
  const Node& host = state_->allocation.hardware(node);
  const bool overlaps = tenant.step->progress.crowds_in;
  Resources taken =
      usage(overlaps || related != Relation::stranger ? cpus_only(theirs) : theirs, host, tenant.tasks);
  if (related != Relation::stranger) taken.memory_mb = 0;
  std::erase_if(taken.gres, [&](const auto& entry) {
    return related == Relation::partner || (!with_gpus && is_gpu(entry.first));
  });
  // Slurm hands an overlapping step the first devices whoever has them, so there GRES can only be had in
  // turns.
  const bool is_forced = step.request.demand.forced || theirs.forced;
  if (!taken.gres.empty() &&
      (overlaps || is_forced || would_overlap(step, node) || may_overlap_elsewhere(step))) {
    taken.gres = host.resources.gres;
  }
  return taken;
}

bool NodeOccupancy::would_overlap(const Step& step, NodeIndex node) const {
  return step.progress.hub != kNobody || crowds_in(step, node);
}

bool NodeOccupancy::may_choose_gpus(const Step& step, NodeIndex node) const {
  return can_have_gpus_chosen(step) && (step.overlaps() || has_uncounted_gpus(*state_, node) ||
                                        would_overlap(step, node) || may_overlap_elsewhere(step));
}

bool NodeOccupancy::keeps_gpus(const Step& tenant, const Step& step, NodeIndex node) const {
  return keeps_gpus_from(*state_, tenant, step, node, relation(step, tenant, node) == Relation::stranger);
}

/// The steps that Slurm is about to put on `node`, and that `step` can get past only once it has.
std::vector<const Step*> NodeOccupancy::unsettled_before(const Step& step, NodeIndex node) const {
  std::vector<const Step*> steps;
  for (const Step* unplaced : being_placed_) {
    if (may_land_on(step, *unplaced, node)) steps.push_back(unplaced);
  }
  if (!may_choose_gpus(step, node)) return steps;
  // The node tells whose GPUs are whose by the steps' ids.
  for (const Tenant& tenant : tenants(node)) {
    if (tenant.step->progress.id == kUnknown && keeps_gpus(*tenant.step, step, node))
      steps.push_back(tenant.step);
  }
  return steps;
}

/// --overlap holds on all of a step's nodes, though only one of them may have its relative or partner.
bool NodeOccupancy::may_overlap_elsewhere(const Step& step) const {
  if (step.request.spec.tasks == 1 || step.request.spec.max_nodes == 1) return false;
  return !step.request.ancestors.empty() || step.has_link(LinkKind::share) ||
         state_->index.invitations.contains(step.ticket) || state_->index.counted_daemons > 0;
}

Demand NodeOccupancy::demand_on(const Step& step, NodeIndex node) const {
  if (!would_overlap(step, node)) return step.request.demand;
  Demand demand = cpus_only(step.request.demand);
  if (demand.inherits_gpus && can_have_gpus_chosen(step)) {
    std::erase_if(demand.gres_per_node, [](const auto& entry) { return is_gpu(entry.first); });
  }
  return demand;
}

int NodeOccupancy::free_room(const Step& step, NodeIndex node, const Counted& counted) const {
  for (const Step* other : unsettled_before(step, node)) {
    if (!counted || counted(*other)) return 0;
  }
  const Node& host = state_->allocation.hardware(node);
  Resources left = host.resources;
  for (const Tenant& tenant : tenants(node)) {
    if (counted && !counted(*tenant.step)) continue;
    const auto taken = taken_by(tenant, step, node);
    if (!taken) return 0;
    left -= *taken;
  }
  const int tasks = room(demand_on(step, node), host, left);
  if (tasks > 0 || node != step.progress.meeting_node) return tasks;
  // Coupled programs wait for each other, so a joiner's rank 0 comes in whoever has the CPUs and the memory.
  return std::min(
      1, room(demand_on(step, node), host, {host.resources.cpus, host.resources.memory_mb, left.gres}));
}

bool NodeOccupancy::holds(const Step& step, const RankMap& map, const Counted& counted) const {
  return all_of(shares(map),
                [&](const Run& share) { return free_room(step, share.node, counted) >= share.tasks; });
}

const Step* NodeOccupancy::enclosure(const Step& step) const {
  for (const Ticket ticket : step.request.ancestors) {
    const Step* ancestor = state_->find(ticket);
    if (ancestor != nullptr && ancestor->request.exclusive) return ancestor;
  }
  return nullptr;
}

/// A joiner's fellows may not end before it does, so it plans without their room if it can.
void NodeOccupancy::leave_out_fellows(const Step& step, Offers& offers) const {
  Offers beside_fellows = offers;
  const auto is_fellow = [&](const Step& other) { return party_of(other) == party_of(step); };
  for (NodeIndex node = 0; node < length(offers); ++node) {
    beside_fellows[node].room = std::min(offers[node].room, free_room(step, node, is_fellow));
  }
  if (node_count(spec_of(step), beside_fellows)) offers = beside_fellows;
}

void NodeOccupancy::keep_to_lenders(const Step& step, Offers& offers) const {
  for (NodeIndex node = 0; node < length(offers) && !step.request.ancestors.empty(); ++node) {
    const Tenant* lender = gpu_lender(*state_, step, node);
    if (lender == nullptr) continue;
    const Node& host = state_->allocation.hardware(node);
    Resources left = host.resources;
    left -= {0, 0, gpus_out_of_reach(*state_, *lender, step, node, false)};
    offers[node].room = std::min(offers[node].room, room(step.request.demand, host, left));
  }
}

Offers NodeOccupancy::idle_offers_for(const Step& step) const {
  Offers offers = idle_offers(state_->allocation, step.request.demand, step.request.spec);
  if (const Step* outer = enclosure(step)) {
    Offers inside(offers.size());
    for (const Run& run : outer->progress.map) inside[run.node] = offers[run.node];
    offers = std::move(inside);
  }
  if (can_have_gpus_chosen(step) && names_gpus(step)) keep_to_lenders(step, offers);
  if (step.progress.hub != kNobody) leave_out_fellows(step, offers);
  for (Offer& offer : offers) offer.free = offer.room;
  return offers;
}

Offers NodeOccupancy::offers_beside_ancestors(const Step& step) const {
  if (step.request.ancestors.empty()) return idle_offers_for(step);
  return offers(step, [&](const Step& other) { return step.descends_from(other); });
}

bool NodeOccupancy::is_stranger_to_all(const Step& step) const {
  return step.progress.id == kUnknown && step.progress.map.empty() && step.progress.links.empty() &&
         step.request.ancestors.empty() && !step.request.shares_with_any &&
         !state_->index.invitations.contains(step.ticket);
}

Offers NodeOccupancy::offers(const Step& step, const Counted& counted) const {
  Offers offers = idle_offers_for(step);
  const bool skips_held_nodes = !counted && is_stranger_to_all(step);
  for (NodeIndex node = 0; node < length(offers); ++node) {
    Offer& offer = offers[node];
    if (skips_held_nodes && state_->index.is_held(node)) {
      offer.free = 0;
      continue;
    }
    if (offer.room > 0 && !(tenants(node).empty() && being_placed_.empty())) {
      offer.free = std::min(offer.room, free_room(step, node, counted));
    }
    if (step.request.spec.rule == Rule::pack) continue;
    // As Slurm does, spare the nodes that are in use.
    for (const Tenant& tenant : tenants(node)) {
      offer.cost += tenant.step->request.shares_with_any ? 0 : tenant.tasks;
    }
  }
  return offers;
}

std::vector<NodeOccupancy::Obstacle> NodeOccupancy::obstacles(const Step& step, NodeIndex node) const {
  using Has = Obstacle::Has;
  std::vector<Obstacle> found;
  const Node& host = state_->allocation.hardware(node);
  const Demand demand = demand_on(step, node);
  Resources left = host.resources;
  for (const Tenant& tenant : tenants(node)) {
    const auto taken = taken_by(tenant, step, node);
    if (taken) left -= *taken;
    if (!taken) found.push_back({tenant.step->ticket, tenant.step->progress.nodes_granted_before, Has::node});
  }
  for (const Step* other : unsettled_before(step, node)) {
    found.push_back({other->ticket, other->progress.nodes_granted_before, Has::no_nodes_yet});
  }
  if (!found.empty()) return found;

  // The scarcest resource is the one whose use alone leaves the least room.
  const Resources& all = host.resources;
  const std::map<int, Has> by_room{{room(demand, host, {all.cpus, all.memory_mb, left.gres}), Has::gres},
                                   {room(demand, host, {all.cpus, left.memory_mb, all.gres}), Has::memory},
                                   {room(demand, host, {left.cpus, all.memory_mb, all.gres}), Has::cpus}};
  const auto [tasks, has] = *by_room.begin();
  if (tasks == room(demand, host, all)) return found;
  const std::string gres = has == Has::gres ? scarcest_gres(demand, host, left.gres) : "";
  for (const Tenant& tenant : tenants(node)) {
    Resources taken = *taken_by(tenant, step, node);
    const auto amount =
        has == Has::gres ? taken.gres[gres] : (has == Has::memory ? taken.memory_mb : taken.cpus);
    if (amount > 0 && !step.descends_from(*tenant.step)) {
      found.push_back({tenant.step->ticket, tenant.step->progress.nodes_granted_before, has, gres});
    }
  }
  return found;
}

const Step* NodeOccupancy::rival(const Step& step, NodeIndex node) const {
  // Slurm may have given it the GPUs that we have chosen for another.
  const bool has_gpus_by_slurm =
      step.request.picker != Picker::queue && (names_gpus(step) || takes_jobs_gpus(step));
  for (const Tenant& tenant : tenants(node)) {
    if (!taken_by(tenant, step, node) || (has_gpus_by_slurm && tenant.step->progress.has_chosen_gpus &&
                                          keeps_gpus(*tenant.step, step, node))) {
      return tenant.step;
    }
  }
  return nullptr;
}

/// Whether `step` would be beside an ancestor or a partner.
bool NodeOccupancy::crowds_in(const Step& step, NodeIndex node) const {
  return any_of(tenants(node), [&](const Tenant& tenant) {
    return is_counted_daemon(tenant.step->request) || step.descends_from(*tenant.step) ||
           relation(step, *tenant.step, node) == Relation::partner;
  });
}

NodeOccupancy::Sharing NodeOccupancy::sharing_on(const Step& step, const RankMap& map) const {
  const bool crowds =
      step.progress.hub != kNobody || any_of(map, [&](const Run& run) { return crowds_in(step, run.node); });
  if (!can_have_gpus_chosen(step)) return {crowds, false};
  if (crowds || step.overlaps()) return {crowds, true};
  const bool meets_ours = any_of(map, [&](const Run& run) { return has_uncounted_gpus(*state_, run.node); });
  return {meets_ours, meets_ours};
}

std::vector<GpuShare> NodeOccupancy::gpu_shares(const Step& step) const {
  const auto runs = shares(step.progress.map);
  auto wanted = wanted_gpus(state_->allocation, step);
  std::map<GpuShare, std::vector<NodeIndex>> nodes_of_share;
  for (std::size_t at = 0; at < runs.size(); ++at) {
    const NodeIndex node = runs[at].node;
    GpuShare share{.wanted = std::move(wanted[at])};
    if (const Tenant* lender = gpu_lender(*state_, step, node)) share.lender = lender->step->progress.id;
    for (const Tenant& tenant : tenants(node)) {
      const int id = tenant.step->progress.id;
      if (id != kUnknown && !step.request.demand.overlap && keeps_gpus(*tenant.step, step, node))
        share.users.push_back(id);
    }
    nodes_of_share[share].push_back(node);
  }
  std::vector<GpuShare> all;
  for (const auto& [share, nodes] : nodes_of_share)
    all.emplace_back(share).nodes = state_->allocation.host_list(nodes);
  return all;
}

bool NodeOccupancy::lane_holds(const std::string& lane, NodeIndex node) const {
  const auto nodes = state_->index.lane_nodes.find(lane);
  return nodes != state_->index.lane_nodes.end() && nodes->second.contains(node);
}

int NodeOccupancy::lane_size(const std::string& lane) const {
  const auto nodes = state_->index.lane_nodes.find(lane);
  return nodes == state_->index.lane_nodes.end() ? 0 : length(nodes->second);
}

std::vector<NodeIndex> NodeOccupancy::unheld_nodes() const {
  std::vector<NodeIndex> nodes;
  for (NodeIndex node = 0, count = length(state_->allocation.nodes); node < count; ++node) {
    if (!state_->index.is_held(node)) nodes.push_back(node);
  }
  return nodes;
}

bool NodeOccupancy::may_have_room(const Step& step, const std::vector<NodeIndex>& nodes,
                                  const std::function<bool(NodeIndex)>& withheld) const {
  const PlacementSpec& spec = step.request.spec;
  int tasks_left = spec.map.empty() ? spec.tasks : task_count(spec.map);
  int nodes_left = spec.map.empty() ? spec.min_nodes : 1;
  for (const NodeIndex node : nodes) {
    if (state_->index.is_held(node) || withheld(node)) continue;
    const Node& host = state_->allocation.hardware(node);
    tasks_left -= std::min(std::max(tasks_left, 0), room(step.request.demand, host, host.resources));
    if (--nodes_left <= 0 && tasks_left <= 0) return true;
  }
  return false;
}

bool NodeOccupancy::within_lane_cap(const Step& step, const RankMap& map, const Counted& counted) const {
  const Request& request = step.request;
  if (request.lane_cap == 0) return true;
  const auto is_of_lane = [&](const Tenant& tenant) {
    const Request& theirs = tenant.step->request;
    return theirs.lane == request.lane && !theirs.shares_with_any && counted(*tenant.step);
  };
  const auto is_counted = [&](NodeIndex node) {
    return lane_holds(request.lane, node) && (!counted || any_of(tenants(node), is_of_lane));
  };
  int size = counted ? 0 : lane_size(request.lane);
  if (const auto lane = state_->index.lane_nodes.find(request.lane); counted && lane_size(request.lane) > 0) {
    for (const auto& [node, steps] : lane->second) size += any_of(tenants(node), is_of_lane) ? 1 : 0;
  }
  for (const NodeIndex node : nodes_of(map)) size += is_counted(node) ? 0 : 1;
  return size <= request.lane_cap;
}

}  // namespace steplace
