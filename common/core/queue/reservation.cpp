#include "common/core/queue/reservation.hpp"

#include <numeric>

#include "common/base/lists.hpp"
#include "common/core/queue/scheduler.hpp"

namespace steplace {
namespace {

/// Later steps may overtake until they have had the allocation this many times over.
constexpr std::int64_t kOvertakingRounds = 2;

/// Above any other cost of a node.
constexpr std::int64_t kKeptCost = std::int64_t{1} << 40;

}  // namespace

std::set<Ticket> coupled_steps(const State& state) {
  std::set<Ticket> coupled;
  std::vector<const Step*> awaited;
  for (const Step* step : state.index.related) {
    coupled.insert(step->request.ancestors.begin(), step->request.ancestors.end());
    const bool has_partner = step->has_link(LinkKind::share) || step->has_link(LinkKind::join);
    if (has_partner) coupled.insert(step->ticket);
    if (has_partner || !step->request.ancestors.empty()) awaited.push_back(step);
  }
  // Whoever waits for one of those also waits for the steps that it names, and so on.
  for (std::size_t at = 0; at < awaited.size(); ++at) {
    for (const Link& link : awaited[at]->progress.links) {
      for (const Ticket ticket : link.targets) {
        const Step* target = state.find(ticket);
        if (target != nullptr && coupled.insert(ticket).second) awaited.push_back(target);
      }
    }
  }
  return coupled;
}

std::optional<Reservation> Reservation::for_step(const State& state, const NodeOccupancy& occupancy,
                                                 const Step& first, bool backfill) {
  std::vector<NodeIndex> nodes(state.allocation.nodes.size());
  if (!backfill) {
    std::iota(nodes.begin(), nodes.end(), 0);
    return Reservation(state, occupancy, first, nodes, false);
  }
  const std::int64_t since = first.progress.nodes_granted_when_first;
  if (state.nodes_granted - since < kOvertakingRounds * length(nodes)) return std::nullopt;

  // Keeping nodes is no use while it needs one from a step that was there before it came first.
  const auto is_old = [&](const Step& other) { return other.progress.nodes_granted_before < since; };
  Offers offers = occupancy.offers(first, is_old);
  // Free nodes, then those whose users came earliest. A chosen node only gets cheaper, so the choice settles.
  for (NodeIndex node = 0; node < length(offers); ++node) {
    offers[node].cost = 0;
    for (const auto& obstacle : occupancy.obstacles(first, node)) {
      offers[node].cost = std::max(offers[node].cost, obstacle.nodes_granted_before + 2);
    }
  }
  Step any_order = first;
  if (first.request.spec.rule != Rule::pack) any_order.request.spec.order.clear();
  const auto plan = place_in_lane(occupancy, any_order, offers);
  if (!plan) return std::nullopt;
  return Reservation(state, occupancy, first, nodes_of(*plan), true);
}

Reservation::Reservation(const State& state, const NodeOccupancy& occupancy, const Step& first,
                         std::vector<NodeIndex> nodes, bool lends)
    : first_(&first),
      nodes_(std::move(nodes)),
      is_kept_(state.allocation.nodes.size()),
      coupled_(coupled_steps(state)) {
  if (lends) free_by_ = 0;
  for (const NodeIndex node : nodes_) {
    is_kept_[node] = true;
    if (!free_by_ && coupled_.empty()) continue;
    for (const auto& obstacle : occupancy.obstacles(first, node)) {
      yields_ = yields_ || coupled_.contains(obstacle.ticket);
      if (!free_by_) continue;
      const Step& user = *state.find(obstacle.ticket);
      free_by_ = std::max(*free_by_, user.progress.granted + user.request.minutes * kMinute);
      if (user.request.minutes == 0) free_by_.reset();
    }
  }
}

bool Reservation::may_pass(const Step& step) const {
  const auto& ancestors = step.request.ancestors;
  // The first step does not wait for its own ancestors, so their other children have no need to pass it.
  const bool has_other_parent = !ancestors.empty() && !contains(first_->request.ancestors, ancestors.front());
  return step.request.shares_with_any || (yields_ && (has_other_parent || coupled_.contains(step.ticket)));
}

bool Reservation::lets_in(const Step& step, Micros time) const {
  const bool borrows =
      step.request.minutes > 0 && free_by_ && time + step.request.minutes * kMinute <= *free_by_;
  return borrows || may_pass(step);
}

void Reservation::restrict(const Step& step, Offers& offers, Micros time) const {
  const bool passes = lets_in(step, time);
  for (const NodeIndex node : nodes_) {
    offers[node].cost += kKeptCost;
    if (!passes) offers[node].free = 0;
  }
}

}  // namespace steplace
