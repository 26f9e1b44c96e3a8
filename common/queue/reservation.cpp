#include "common/queue/reservation.hpp"

#include <numeric>

#include "common/base/lists.hpp"

namespace steplace {
namespace {

/// Later steps may overtake until they have had the allocation this many times over.
constexpr std::int64_t kOvertakingRounds = 2;

/// Above any other cost of a node.
constexpr std::int64_t kKeptCost = std::int64_t{1} << 40;

}  // namespace

std::set<Ticket> coupled_steps(const State& state) {
  std::set<Ticket> coupled;
  for (const auto& [ticket, step] : state.steps) {
    std::vector<Ticket> others = step.request.ancestors;
    for (const Link& link : step.progress.links) {
      if (link.kind != LinkKind::share && link.kind != LinkKind::join) continue;
      others.insert(others.end(), link.targets.begin(), link.targets.end());
      coupled.insert(ticket);
    }
    coupled.insert(others.begin(), others.end());
  }
  return coupled;
}

std::optional<Reservation> Reservation::for_step(const State& state, const Floor& floor, const Step& first,
                                                 bool backfill) {
  std::vector<NodeIndex> nodes(state.allocation.nodes.size());
  if (!backfill) {
    std::iota(nodes.begin(), nodes.end(), 0);
    Reservation everything(state, floor, first, nodes);
    everything.free_by_.reset();
    return everything;
  }
  const std::int64_t since = first.progress.first_at;
  if (state.nodes_granted - since < kOvertakingRounds * length(nodes)) return std::nullopt;

  // Keeping nodes is no use while it needs one from a step that was there before it came first.
  Offers offers = floor.offers(first, [&](const Step& other) { return other.progress.granted_at < since; });
  // Free nodes, then those whose users came earliest. A chosen node only gets cheaper, so the choice settles.
  for (NodeIndex node = 0; node < length(offers); ++node) {
    offers[node].cost = 0;
    for (const auto& obstacle : floor.obstacles(first, node)) {
      offers[node].cost = std::max(offers[node].cost, obstacle.step->progress.granted_at + 2);
    }
  }
  Wish wish = Floor::wish_of(first);
  if (wish.rule != Rule::pack) wish.order.clear();
  const auto plan = place(wish, offers);
  if (!plan) return std::nullopt;
  return Reservation(state, floor, first, nodes_of(*plan));
}

Reservation::Reservation(const State& state, const Floor& floor, const Step& first,
                         std::vector<NodeIndex> nodes)
    : first_(&first), nodes_(std::move(nodes)), coupled_(coupled_steps(state)), free_by_(0) {
  for (const NodeIndex node : nodes_) {
    for (const auto& obstacle : floor.obstacles(first, node)) {
      const Step& user = *obstacle.step;
      yields_ = yields_ || coupled_.contains(user.ticket);
      if (user.request.minutes == 0) free_by_.reset();
      if (free_by_) free_by_ = std::max(*free_by_, user.progress.granted + user.request.minutes * kMinute);
    }
  }
}

bool Reservation::may_pass(const Step& step) const {
  const auto& ancestors = step.request.ancestors;
  // The first step does not wait for its own ancestors, so their other children have no need to pass it.
  const bool has_other_parent = !ancestors.empty() && !contains(first_->request.ancestors, ancestors.front());
  return step.request.shares_with_any || (yields_ && (has_other_parent || coupled_.contains(step.ticket)));
}

void Reservation::restrict(const Step& step, Offers& offers, Micros time) const {
  const bool borrows =
      step.request.minutes > 0 && free_by_ && time + step.request.minutes * kMinute <= *free_by_;
  const bool passes = borrows || may_pass(step);
  for (const NodeIndex node : nodes_) {
    offers[node].cost += kKeptCost;
    if (!passes) offers[node].free = 0;
  }
}

}  // namespace steplace
