#include "common/queue/floor.hpp"

#include "common/base/lists.hpp"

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

/// Persistent daemons that Slurm has placed may have all CPUs in its eyes.
bool is_counted_daemon(const Request& request) {
  return request.shares_with_any && request.picker == Picker::slurm && !request.demand.overlap;
}

}  // namespace

Floor::Floor(const State& state, Micros time)
    : state_(&state), sleepers_(state.sleepers), slots_(state.allocation.nodes.size()), tenants_(1) {
  const auto& lanes = sleepers_.index().lanes;
  std::vector<int> sizes(lanes.size());
  for (NodeIndex node = 0; node < length(slots_); ++node) {
    if (const auto* hold = sleepers_.hold_on(node)) {
      ++sizes[hold->lane];
    } else {
      open_nodes_.push_back(node);
    }
  }
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    stand_ins_.emplace_back().request.lane = lanes[lane];
    sleeping_lane_sizes_[lanes[lane]] = sizes[lane];
  }
  for (const auto& [ticket, step] : state.steps) {
    if (step.waits() || (step.progress.map.empty() && time - step.progress.granted > kLandingTime)) continue;
    add(step);
  }
}

void Floor::add(const Step& step) {
  if (step.progress.map.empty()) landing_.push_back(&step);
  has_daemons_ = has_daemons_ || is_counted_daemon(step.request);
  for (const Link& link : step.progress.links) {
    if (link.kind == LinkKind::share) invited_.insert(link.targets.begin(), link.targets.end());
  }
  for (const Run& share : shares(step.progress.map)) {
    int& slot = slots_.at(share.node);
    if (slot == 0) slot = length(tenants_);
    if (slot == length(tenants_)) tenants_.emplace_back();
    tenants_[slot].push_back({&step, share.tasks});
    if (!step.request.shares_with_any) lanes_[step.request.lane][share.node].push_back(&step);
  }
}

const Step* Floor::sleeper_against(const Step& step, NodeIndex node) const {
  const auto* hold = sleepers_.hold_on(node);
  if (hold == nullptr || step.request.shares_with_any) return nullptr;
  Step& stand_in = stand_ins_[hold->lane];
  stand_in.ticket = sleepers_.index().sleepers[hold->sleeper].ticket;
  stand_in.progress.granted_at = hold->granted_at;
  return stand_in.ticket != step.ticket ? &stand_in : nullptr;
}

Wish Floor::wish_of(const Step& step) {
  Wish wish = step.request.wish;
  if (!step.progress.replay.empty()) wish.map = step.progress.replay;
  if (step.progress.meeting_node != kUnknown) wish.rank0 = {step.progress.meeting_node};
  return wish;
}

/// A step and those of its ancestors that are not `other`'s too: what they agreed to holds for the step.
std::vector<const Step*> Floor::own_line(const Step& step, const Step& other) const {
  std::vector<const Step*> line{&step};
  for (const Ticket ticket : step.request.ancestors) {
    const Step* ancestor = state_->find(ticket);
    if (ancestor != nullptr && !other.descends_from(*ancestor)) line.push_back(ancestor);
  }
  return line;
}

/// `other` cannot end before that child does, which may be waiting for `step`.
bool Floor::joins_a_child_of(const Step& step, const Step& other, NodeIndex node) const {
  return step.progress.meeting_node == node && any_of(tenants(node), [&](const Tenant& tenant) {
           return party_of(*tenant.step) == party_of(step) && tenant.step->descends_from(other);
         });
}

Floor::Relation Floor::relation(const Step& step, const Step& other, NodeIndex node) const {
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

bool Floor::may_land_on(const Step& step, const Step& unplaced, NodeIndex node) const {
  const Wish& wish = unplaced.request.wish;
  const bool pinned = wish.max_nodes > 0 && length(wish.required) >= wish.max_nodes;
  return step.request.exclusive && relation(step, unplaced, node) != Relation::ignored &&
         !contains(wish.excluded, node) && (!pinned || contains(wish.required, node));
}

/// What `tenant` keeps from `step`; nothing if it keeps the whole node.
std::optional<Resources> Floor::taken_by(const Tenant& tenant, const Step& step, NodeIndex node) const {
  const Request& theirs = tenant.step->request;
  const Relation related = relation(step, *tenant.step, node);
  const Resources none{0, 0, {}};
  if (related == Relation::ignored) return none;
  if (related != Relation::partner && (step.request.exclusive || theirs.exclusive)) return std::nullopt;
  if (step.request.demand.overlap || theirs.demand.overlap) return none;

  const Node& host = state_->allocation.nodes.hardware(node);
  const bool overlaps = tenant.step->progress.crowds_in;
  Resources taken =
      usage(overlaps || related != Relation::stranger ? cpus_only(theirs.demand) : theirs.demand, host,
            tenant.tasks);
  if (related != Relation::stranger) taken.memory_mb = 0;
  if (related == Relation::partner) taken.gres.clear();
  // Slurm hands an overlapping step the first devices whoever has them, so there GRES can only be had in
  // turns.
  const bool is_forced = step.request.demand.forced || theirs.demand.forced;
  if (!taken.gres.empty() &&
      (overlaps || is_forced || would_overlap(step, node) || may_overlap_elsewhere(step))) {
    taken.gres = host.resources.gres;
  }
  return taken;
}

bool Floor::would_overlap(const Step& step, NodeIndex node) const {
  return step.progress.hub != kNobody || crowds_in(step, {{node, 1}});
}

/// --overlap holds on all of a step's nodes, though only one of them may have its relative or partner.
bool Floor::may_overlap_elsewhere(const Step& step) const {
  if (step.request.wish.tasks == 1 || step.request.wish.max_nodes == 1) return false;
  return !step.request.ancestors.empty() || step.has_link(LinkKind::share) ||
         invited_.contains(step.ticket) || has_daemons_;
}

Demand Floor::demand_on(const Step& step, NodeIndex node) const {
  return would_overlap(step, node) ? cpus_only(step.request.demand) : step.request.demand;
}

int Floor::free_room(const Step& step, NodeIndex node, const Counted& counted) const {
  if (const Step* sleeper = sleeper_against(step, node); sleeper != nullptr && counted(*sleeper)) return 0;
  for (const Step* unplaced : landing_) {
    if (counted(*unplaced) && may_land_on(step, *unplaced, node)) return 0;
  }
  const Node& host = state_->allocation.nodes.hardware(node);
  Resources left = host.resources;
  for (const Tenant& tenant : tenants(node)) {
    if (!counted(*tenant.step)) continue;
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

bool Floor::holds(const Step& step, const RankMap& map, const Counted& counted) const {
  return all_of(shares(map),
                [&](const Run& share) { return free_room(step, share.node, counted) >= share.tasks; });
}

const Step* Floor::enclosure(const Step& step) const {
  for (const Ticket ticket : step.request.ancestors) {
    const Step* ancestor = state_->find(ticket);
    if (ancestor != nullptr && ancestor->request.exclusive) return ancestor;
  }
  return nullptr;
}

/// A joiner's fellows may not end before it does, so it plans without their room if it can.
void Floor::leave_out_fellows(const Step& step, Offers& offers) const {
  Offers beside_fellows = offers;
  const auto is_fellow = [&](const Step& other) { return party_of(other) == party_of(step); };
  for (NodeIndex node = 0; node < length(offers); ++node) {
    beside_fellows[node].room = std::min(offers[node].room, free_room(step, node, is_fellow));
  }
  if (node_count(wish_of(step), beside_fellows)) offers = beside_fellows;
}

Offers Floor::offers(const Step& step, const Counted& counted) const {
  Offers offers = idle_offers(state_->allocation, step.request.demand, step.request.wish);
  if (const Step* outer = enclosure(step)) {
    Offers inside(offers.size());
    for (const Run& run : outer->progress.map) inside[run.node] = offers[run.node];
    offers = std::move(inside);
  }
  if (step.progress.hub != kNobody) leave_out_fellows(step, offers);

  for (NodeIndex node = 0; node < length(offers); ++node) {
    Offer& offer = offers[node];
    offer.free = offer.room;
    if (slots_[node] != 0 || !landing_.empty()) {
      if (offer.room > 0) offer.free = std::min(offer.room, free_room(step, node, counted));
    } else if (const Step* sleeper = sleeper_against(step, node); sleeper != nullptr && counted(*sleeper)) {
      offer.free = 0;
    }
    if (step.request.wish.rule == Rule::pack) continue;
    // As Slurm does, spare the nodes that are in use.
    if (const auto* hold = sleepers_.hold_on(node)) offer.cost += hold->tasks;
    for (const Tenant& tenant : tenants(node)) {
      offer.cost += tenant.step->request.shares_with_any ? 0 : tenant.tasks;
    }
  }
  return offers;
}

std::vector<Floor::Obstacle> Floor::obstacles(const Step& step, NodeIndex node) const {
  using Has = Obstacle::Has;
  std::vector<Obstacle> found;
  if (const Step* sleeper = sleeper_against(step, node)) {
    found.push_back({sleeper->ticket, sleeper->progress.granted_at, Has::node});
    if (landing_.empty()) return found;
  }
  const Node& host = state_->allocation.nodes.hardware(node);
  const Demand demand = demand_on(step, node);
  Resources left = host.resources;
  for (const Tenant& tenant : tenants(node)) {
    const auto taken = taken_by(tenant, step, node);
    if (taken) left -= *taken;
    if (!taken) found.push_back({tenant.step->ticket, tenant.step->progress.granted_at, Has::node});
  }
  for (const Step* unplaced : landing_) {
    if (may_land_on(step, *unplaced, node)) {
      found.push_back({unplaced->ticket, unplaced->progress.granted_at, Has::no_nodes_yet});
    }
  }
  if (!found.empty()) return found;

  // The scarcest resource is the one whose use alone leaves the least room.
  const Resources& all = host.resources;
  const std::map<int, Has> by_room{{room(demand, host, {all.cpus, all.memory_mb, left.gres}), Has::gres},
                                   {room(demand, host, {all.cpus, left.memory_mb, all.gres}), Has::memory},
                                   {room(demand, host, {left.cpus, all.memory_mb, all.gres}), Has::cpus}};
  const auto [tasks, has] = *by_room.begin();
  if (tasks == room(demand, host, all)) return found;
  for (const Tenant& tenant : tenants(node)) {
    const Resources taken = *taken_by(tenant, step, node);
    const bool takes =
        has == Has::gres ? !taken.gres.empty() : (has == Has::memory ? taken.memory_mb : taken.cpus) > 0;
    if (takes) found.push_back({tenant.step->ticket, tenant.step->progress.granted_at, has});
  }
  return found;
}

const Step* Floor::rival(const Step& step, NodeIndex node) const {
  if (const Step* sleeper = sleeper_against(step, node)) return state_->find(sleeper->ticket);
  for (const Tenant& tenant : tenants(node)) {
    if (!taken_by(tenant, step, node)) return tenant.step;
  }
  return nullptr;
}

bool Floor::crowds_in(const Step& step, const RankMap& map) const {
  return any_of(map, [&](const Run& run) {
    return any_of(tenants(run.node), [&](const Tenant& tenant) {
      return is_counted_daemon(tenant.step->request) || step.descends_from(*tenant.step) ||
             relation(step, *tenant.step, run.node) == Relation::partner;
    });
  });
}

bool Floor::lane_holds(const std::string& lane, NodeIndex node) const {
  const auto nodes = lanes_.find(lane);
  const auto* hold = sleepers_.hold_on(node);
  return (nodes != lanes_.end() && nodes->second.contains(node)) ||
         (hold != nullptr && sleepers_.index().lanes[hold->lane] == lane);
}

int Floor::lane_size(const std::string& lane) const {
  const auto nodes = lanes_.find(lane);
  const auto asleep = sleeping_lane_sizes_.find(lane);
  return (nodes == lanes_.end() ? 0 : length(nodes->second)) +
         (asleep == sleeping_lane_sizes_.end() ? 0 : asleep->second);
}

bool Floor::may_have_room(const Step& step, const std::function<bool(NodeIndex)>& withheld) const {
  const Wish& wish = step.request.wish;
  int tasks = wish.map.empty() ? wish.tasks : task_count(wish.map);
  int nodes = wish.map.empty() ? wish.min_nodes : 1;
  for (const NodeIndex node : open_nodes_) {
    if (withheld(node) ||
        any_of(tenants(node), [](const Tenant& tenant) { return tenant.step->request.exclusive; })) {
      continue;
    }
    const Node& host = state_->allocation.nodes.hardware(node);
    tasks -= std::min(std::max(tasks, 0), room(step.request.demand, host, host.resources));
    if (--nodes <= 0 && tasks <= 0) return true;
  }
  return false;
}

bool Floor::within_lane_cap(const Step& step, const RankMap& map, const Counted& counted) const {
  if (step.request.lane_cap == 0) return true;
  std::set<NodeIndex> nodes;
  for (const Run& run : map) nodes.insert(run.node);
  if (const auto lane = lanes_.find(step.request.lane); lane != lanes_.end()) {
    for (const auto& [node, holders] : lane->second) {
      if (any_of(holders, [&](const Step* holder) { return counted(*holder); })) nodes.insert(node);
    }
  }
  int size = length(nodes);
  const auto& lanes = sleepers_.index().lanes;
  const auto lane = std::find(lanes.begin(), lanes.end(), step.request.lane) - lanes.begin();
  for (NodeIndex node = 0; lane < std::ssize(lanes) && node < length(slots_); ++node) {
    const auto* hold = sleepers_.hold_on(node);
    if (hold == nullptr || hold->lane != lane || nodes.contains(node)) continue;
    stand_ins_[lane].ticket = sleepers_.index().sleepers[hold->sleeper].ticket;
    if (counted(stand_ins_[lane])) ++size;
  }
  return size <= step.request.lane_cap;
}

}  // namespace steplace
