#include "common/core/queue/scheduler.hpp"

#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/core/placement/misfit.hpp"
#include "common/core/queue/deadlock.hpp"
#include "common/core/queue/displacement.hpp"
#include "common/core/queue/life_cycle.hpp"
#include "common/core/queue/links.hpp"
#include "common/core/queue/queue_order.hpp"
#include "common/core/queue/reservation.hpp"

namespace steplace {
namespace {

/// Above the cost of a node's users, below that of a kept node.
constexpr std::int64_t kNewToLaneCost = std::int64_t{1} << 32;

NodeOccupancy::Counted ancestors_of(const Step& step) {
  return [&step](const Step& other) { return step.descends_from(other); };
}

/// For the message to a step that can never run.
std::string lenders_limit(const State& state, const Step& step) {
  if (!can_have_gpus_chosen(step) || !names_gpus(step)) return "";
  for (const Ticket ticket : step.request.ancestors) {
    const Step* ancestor = state.find(ticket);
    if (ancestor != nullptr && names_gpus(*ancestor)) {
      return formatted("; on the nodes of {} it can have only that step's GPUs", state.label(*ancestor));
    }
  }
  return "";
}

/// Whether a waiter competes for nodes now.
bool is_ready(const State& state, const Step& step) {
  return step.waits() && !step.progress.paused && open_link(state, step) == nullptr;
}

/// Refuses the waiters that can never run. That may be so of one that has just arrived or learned its nodes,
/// of one that had a grant while the job lost a node, and of any at that loss.
void refuse_misfits(Changes& changes) {
  const State& state = changes.state();
  std::vector<Ticket> changed;
  // How many nodes a joiner takes, and so whether its lane's cap allows it, changes as its fellows come and
  // go.
  for (const Step* step : state.index.related) {
    if (step->progress.hub != kNobody && step->request.lane_cap > 0) changed.push_back(step->ticket);
  }
  for (const auto& [event, step] : changes.entries()) {
    if (event == Event::arrived || event == Event::linked || event == Event::lapsed)
      add_once(changed, step.ticket);
    if (step.progress.lost_nodes.empty()) continue;
    changed.clear();
    for (const auto& [ticket, other] : state.steps) changed.push_back(ticket);
    break;
  }
  for (const Ticket ticket : changed) {
    const Step* step = state.find(ticket);
    if (step == nullptr || !step->waits() || step->request.picker == Picker::slurm) continue;
    if (step->lacks_map()) continue;
    if (const auto why = never_fits(state, NodeOccupancy(state, changes.time()), *step))
      refuse(changes, *step, *why);
  }
}

/// One pass over the waiters.
class Round {
 public:
  Round(Changes& changes, const Policy& policy)
      : changes_(&changes),
        policy_(&policy),
        occupancy_(changes.state(), changes.time()),
        coupled_(coupled_steps(changes.state())) {}

  /// True if it needs another: a grant may let in a partner that has had its turn.
  bool run() {
    std::vector<const Step*> queued = front_waiters();
    if (queued.empty()) return false;
    unheld_ = occupancy_.unheld_nodes();
    all_are_loners_ = all_of(queued, [&](const Step* step) { return is_loner(*step); });
    QueueOrder line(state(), occupancy_, queued);
    while (const Step* step = line.next()) {
      take_turn(*step);
      if (next_alike_ != nullptr) line.add(*queued.emplace_back(std::exchange(next_alike_, nullptr)));
    }
    std::sort(queued.begin(), queued.end(), ByTicket());
    note_eldest(queued);
    // --node-order may have led a step to nodes beyond its lane's cap, which are now taken.
    const bool may_choose_anew = any_of(queued, [](const Step* step) {
      return step->waits() && step->request.lane_cap > 0 && !step->request.spec.order.empty();
    });
    return any_of(
               queued,
               [&](const Step* step) { return !step->waits() && (may_choose_anew || !is_loner(*step)); }) &&
           any_of(queued, [](const Step* step) { return step->waits(); });
  }

 private:
  [[nodiscard]] const State& state() const { return changes_->state(); }

  /// The waiters that may get a turn, in order of arrival. Of each kind that is only the first, until it has
  /// its nodes.
  [[nodiscard]] std::vector<const Step*> front_waiters() const {
    const StepIndex& index = state().index;
    StepSet front;
    for (const Step* step : index.other_waiters) {
      if (is_ready(state(), *step)) front.insert(step);
    }
    for (const Ticket ticket : coupled_) {
      const Step* step = state().find(ticket);
      if (step != nullptr && is_ready(state(), *step)) front.insert(step);
    }
    for (const auto& [kind, waiters] : index.waiters_by_kind) {
      if (const Step* step = first_loner(waiters.begin(), waiters.end())) front.insert(step);
    }
    return {front.begin(), front.end()};
  }

  [[nodiscard]] const Step* first_loner(StepSet::const_iterator from, StepSet::const_iterator to) const {
    const auto found = std::find_if(from, to, [&](const Step* step) { return is_loner(*step); });
    return found == to ? nullptr : *found;
  }

  void take_turn(const Step& step) {
    if (const auto map = find_nodes(step)) {
      if (const StepSet* alike = is_loner(step) ? state().index.waiters_like(step) : nullptr) {
        next_alike_ = first_loner(alike->upper_bound(&step), alike->end());
      }
      grant(*changes_, step, *map, occupancy_.sharing_on(step, *map));
      return;
    }
    if (first_ == nullptr && !is_capped(step)) come_first(step);
  }

  [[nodiscard]] std::optional<RankMap> find_nodes(const Step& step) const {
    const bool is_kept_out = reservation_ && !reservation_->lets_in(step, changes_->time());
    const auto is_withheld = [&](NodeIndex node) { return is_kept_out && reservation_->keeps(node); };
    if (is_loner(step) && !occupancy_.may_have_room(step, unheld_, is_withheld)) return std::nullopt;
    Offers offers = occupancy_.offers(step);
    if (reservation_) reservation_->restrict(step, offers, changes_->time());
    return place_in_lane(occupancy_, step, std::move(offers));
  }

  [[nodiscard]] bool is_loner(const Step& step) const {
    return !step.request.shares_with_any && step.request.ancestors.empty() && step.progress.replay.empty() &&
           !coupled_.contains(step.ticket);
  }

  /// Whether its lane's cap would hold the step back even if all other lanes ended.
  [[nodiscard]] bool is_capped(const Step& step) const {
    const auto same_lane = [&](const Step& other) { return other.request.lane == step.request.lane; };
    return step.request.lane_cap > 0 && !place_in_lane(occupancy_, step, occupancy_.offers(step, same_lane));
  }

  void come_first(const Step& step) {
    first_ = &step;
    if (state().first != step.ticket) {
      changes_->note(Event::came_first, step, [&](Progress& progress) {
        if (progress.nodes_granted_when_first == kUnknown)
          progress.nodes_granted_when_first = state().nodes_granted;
      });
    }
    // Where no node is free, there is nothing to keep.
    if (!all_are_loners_ ||
        occupancy_.may_have_room(Step{}, unheld_, [](NodeIndex /*node*/) { return false; })) {
      reservation_ = Reservation::for_step(state(), occupancy_, step, policy_->backfill);
    }
  }

  void note_eldest(const std::vector<const Step*>& queued) {
    const auto eldest =
        std::find_if(queued.begin(), queued.end(), [](const Step* step) { return step->waits(); });
    if (eldest == queued.end() || *eldest == first_ ||
        (*eldest)->progress.nodes_granted_when_eldest != kUnknown)
      return;
    changes_->note(Event::became_eldest, **eldest,
                   [&](Progress& progress) { progress.nodes_granted_when_eldest = state().nodes_granted; });
  }

  Changes* changes_;
  const Policy* policy_;
  NodeOccupancy occupancy_;
  std::set<Ticket> coupled_;
  bool all_are_loners_ = false;
  std::vector<NodeIndex> unheld_;
  const Step* first_ = nullptr;
  /// The waiter that the last grant has brought to the front of its kind.
  const Step* next_alike_ = nullptr;
  std::optional<Reservation> reservation_;
};

/// Steps that Slurm places wait for nothing but their links.
void pass_on_to_slurm(Changes& changes) {
  std::vector<const Step*> ready;
  for (const Step* step : changes.state().index.other_waiters) {
    if (step->request.picker == Picker::slurm && is_ready(changes.state(), *step)) ready.push_back(step);
  }
  for (const Step* step : ready) grant(changes, *step, {}, {.crowds_in = step->progress.hub != kNobody});
}

}  // namespace

void schedule(Changes& changes, const Policy& policy) {
  requeue_displaced_steps(changes);
  resolve_links(changes, policy);
  refuse_misfits(changes);
  if (!changes.entries().empty()) break_deadlocks(changes);
  pass_on_to_slurm(changes);
  while (changes.state().has_waiters() && Round(changes, policy).run()) {
  }
}

std::optional<Micros> next_deadline(const State& state, const Policy& policy, Micros time) {
  std::optional<Micros> next;
  const auto consider = [&](std::optional<Micros> due) {
    if (due > time) next = std::min(next.value_or(*due), *due);
  };
  for (const Step* step : state.index.other_waiters) consider(next_link_deadline(*step, policy, time));
  if (!state.has_waiters()) return next;
  for (const Step* step : state.index.unplaced) consider(step->progress.granted + kPlacingTime + 1);
  return next;
}

std::optional<std::string> never_fits(const State& state, const NodeOccupancy& occupancy, const Step& step) {
  const PlacementSpec spec = NodeOccupancy::spec_of(step);
  const Offers offers = occupancy.offers_beside_ancestors(step);
  const Request& request = step.request;
  if (auto conflict = conflict_with_map(spec, state.allocation)) return conflict;
  const auto nodes = node_count(spec, offers);
  if (!nodes) {
    const Step* outer = occupancy.enclosure(step);
    const auto lost = state.allocation.lost_nodes();
    const std::string job = formatted("job {}", state.allocation.job);
    return (lost.empty() ? "" : formatted("{} has lost {}; ", job, state.allocation.host_list(lost))) +
           explain_misfit(spec, request.demand, offers, state.allocation,
                          outer != nullptr ? "the enclosing exclusive step " + state.label(*outer) : job) +
           lenders_limit(state, step);
  }
  if (request.lane_cap == 0 || place_in_lane(occupancy, step, offers, ancestors_of(step)))
    return std::nullopt;
  return formatted("the step needs {}{}, but lane '{}' may hold only {}; raise the cap in --queue-lane",
                   counted(*nodes, "node"), *nodes > request.lane_cap ? "" : " besides its ancestors'",
                   request.lane, request.lane_cap);
}

std::optional<RankMap> place_in_lane(const NodeOccupancy& occupancy, const Step& step, Offers offers,
                                     const NodeOccupancy::Counted& counted) {
  PlacementSpec spec = NodeOccupancy::spec_of(step);
  auto map = place(spec, offers);
  if (!map || occupancy.within_lane_cap(step, *map, counted)) return map;
  // Nodes that the lane holds already count once, so they may still do.
  for (NodeIndex node = 0; node < length(offers); ++node) {
    if (!occupancy.lane_holds(step.request.lane, node)) offers[node].cost += kNewToLaneCost;
  }
  map = place(spec, offers);
  return map && occupancy.within_lane_cap(step, *map, counted) ? map : std::nullopt;
}

RankMap foresee(const NodeOccupancy& occupancy, const Step& step) {
  const PlacementSpec spec = NodeOccupancy::spec_of(step);
  auto map = place(spec, occupancy.offers(step));
  if (!map) map = place(spec, occupancy.offers_beside_ancestors(step));
  return map.value_or(RankMap{});
}

}  // namespace steplace
