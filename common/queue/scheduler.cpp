#include "common/queue/scheduler.hpp"

#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/placement/misfit.hpp"
#include "common/queue/deadlock.hpp"
#include "common/queue/displacement.hpp"
#include "common/queue/life_cycle.hpp"
#include "common/queue/line.hpp"
#include "common/queue/links.hpp"
#include "common/queue/reservation.hpp"

namespace steplace {
namespace {

/// Above the cost of a node's users, below that of a kept node.
constexpr std::int64_t kNewToLaneCost = std::int64_t{1} << 32;

/// How many kinds of blocked step a round remembers, to spare their likes the search.
constexpr std::size_t kKindsRemembered = 32;

Floor::Counted ancestors_of(const Step& step) {
  return [&step](const Step& other) { return step.descends_from(other); };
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
  for (const auto& [ticket, step] : state.steps) {
    if (step.progress.hub != kNobody && step.request.lane_cap > 0) changed.push_back(ticket);
  }
  for (const auto& [event, step] : changes.entries()) {
    if (event == Event::arrived || event == Event::linked || event == Event::lapsed)
      add_once(changed, step.ticket);
    if (step.progress.lost_nodes.empty()) continue;
    changed.clear();
    state.wake_all();
    for (const auto& [ticket, other] : state.steps) changed.push_back(ticket);
    break;
  }
  for (const Ticket ticket : changed) {
    const Step* step = state.find(ticket);
    if (step == nullptr || !step->waits() || step->request.picker == Picker::slurm) continue;
    if (step->lacks_map()) continue;
    if (const auto why = never_fits(state, Floor(state, changes.time()), *step)) refuse(changes, *step, *why);
  }
}

/// One pass over the waiters.
class Round {
 public:
  Round(Changes& changes, const Policy& policy)
      : changes_(&changes), policy_(&policy), floor_(changes.state(), changes.time()) {}

  /// True if it needs another: a grant may let in a partner that has had its turn.
  bool run() {
    std::vector<const Step*> queued;
    for (const auto& [ticket, step] : state().steps) {
      if (!is_ready(state(), step)) continue;
      if (step.request.picker == Picker::slurm) {
        grant(step, {});
      } else {
        queued.push_back(&step);
      }
    }
    if (queued.empty()) return false;
    coupled_ = coupled_steps(state());
    all_are_loners_ = all_of(queued, [&](const Step* step) { return is_loner(*step); });
    Line line(state(), floor_, queued);
    while (const Step* step = line.next()) {
      take_turn(*step);
      if (next_alike_ != nullptr) line.add(*queued.emplace_back(std::exchange(next_alike_, nullptr)));
    }
    std::sort(queued.begin(), queued.end(),
              [](const Step* a, const Step* b) { return a->ticket < b->ticket; });
    note_eldest(queued);
    // --node-order may have led a step to nodes beyond its lane's cap, which are now taken.
    const bool may_choose_anew = any_of(queued, [](const Step* step) {
      return step->waits() && step->request.lane_cap > 0 && !step->request.wish.order.empty();
    });
    return any_of(
               queued,
               [&](const Step* step) { return !step->waits() && (may_choose_anew || !is_loner(*step)); }) &&
           any_of(queued, [](const Step* step) { return step->waits(); });
  }

 private:
  [[nodiscard]] const State& state() const { return changes_->state(); }

  void take_turn(const Step& step) {
    if (first_ != nullptr && is_hopeless(step)) return;
    if (const auto map = find_nodes(step)) {
      next_alike_ = state().wake_next_alike(step.ticket);
      grant(step, *map);
      return;
    }
    if (is_loner(step) && blocked_.size() < kKindsRemembered) blocked_.push_back(&step.request);
    if (first_ == nullptr && !is_capped(step)) come_first(step);
  }

  [[nodiscard]] std::optional<RankMap> find_nodes(const Step& step) const {
    const bool is_kept_out = reservation_ && !reservation_->lets_in(step, changes_->time());
    const auto is_withheld = [&](NodeIndex node) { return is_kept_out && reservation_->keeps(node); };
    if (is_loner(step) && !floor_.may_have_room(step, is_withheld)) return std::nullopt;
    Offers offers = floor_.offers(step);
    if (reservation_) reservation_->restrict(step, offers, changes_->time());
    return place_in_lane(floor_, step, std::move(offers));
  }

  [[nodiscard]] bool is_loner(const Step& step) const {
    return !step.request.shares_with_any && step.request.ancestors.empty() && step.progress.replay.empty() &&
           !coupled_.contains(step.ticket);
  }

  /// A shortcut only: nodes get no freer during a round.
  [[nodiscard]] bool is_hopeless(const Step& step) const {
    const Request& mine = step.request;
    const auto is_alike = [&](const Request* other) {
      return mine.exclusive == other->exclusive && mine.minutes == other->minutes &&
             mine.lane == other->lane && mine.lane_cap == other->lane_cap && mine.demand == other->demand &&
             mine.wish == other->wish;
    };
    return is_loner(step) && any_of(blocked_, is_alike);
  }

  /// Whether its lane's cap would hold the step back even if all other lanes ended.
  [[nodiscard]] bool is_capped(const Step& step) const {
    const auto same_lane = [&](const Step& other) { return other.request.lane == step.request.lane; };
    return step.request.lane_cap > 0 && !place_in_lane(floor_, step, floor_.offers(step, same_lane));
  }

  void come_first(const Step& step) {
    first_ = &step;
    if (state().first != step.ticket) {
      changes_->note(Event::came_first, step, [&](Progress& progress) {
        if (progress.first_at == kUnknown) progress.first_at = state().nodes_granted;
      });
    }
    // Where no node is free, there is nothing to keep.
    if (!all_are_loners_ || floor_.may_have_room(Step{}, [](NodeIndex /*node*/) { return false; })) {
      reservation_ = Reservation::for_step(state(), floor_, step, policy_->backfill);
    }
  }

  void note_eldest(const std::vector<const Step*>& queued) {
    const auto eldest =
        std::find_if(queued.begin(), queued.end(), [](const Step* step) { return step->waits(); });
    if (eldest == queued.end() || *eldest == first_ || (*eldest)->progress.eldest_at != kUnknown) return;
    changes_->note(Event::became_eldest, **eldest,
                   [&](Progress& progress) { progress.eldest_at = state().nodes_granted; });
  }

  void grant(const Step& step, const RankMap& map) {
    changes_->note(Event::granted, step, [&](Progress& progress) {
      progress.phase = std::exchange(progress.displaced, false) ? Phase::starting : Phase::granted;
      progress.crowds_in = progress.hub != kNobody || floor_.crowds_in(step, map);
      progress.map = map;
      progress.granted = changes_->time();
      progress.granted_at = state().nodes_granted;
    });
    floor_.add(step);
  }

  Changes* changes_;
  const Policy* policy_;
  Floor floor_;
  std::set<Ticket> coupled_;
  bool all_are_loners_ = false;
  std::vector<const Request*> blocked_;
  const Step* first_ = nullptr;
  /// A sleeper that the last grant has brought to the front of its kind.
  const Step* next_alike_ = nullptr;
  std::optional<Reservation> reservation_;
};

}  // namespace

void schedule(Changes& changes, const Policy& policy) {
  requeue_displaced_steps(changes);
  resolve_links(changes, policy);
  refuse_misfits(changes);
  if (!changes.entries().empty()) break_deadlocks(changes);
  while (Round(changes, policy).run()) {
  }
}

std::optional<std::string> never_fits(const State& state, const Floor& floor, const Step& step) {
  const Wish wish = Floor::wish_of(step);
  const Offers offers = floor.offers(step, ancestors_of(step));
  const Request& request = step.request;
  if (auto conflict = conflict_with_map(wish, state.allocation)) return conflict;
  const auto nodes = node_count(wish, offers);
  if (!nodes) {
    const Step* outer = floor.enclosure(step);
    const auto lost = state.allocation.lost_nodes();
    const std::string job = formatted("job {}", state.allocation.job);
    return (lost.empty() ? "" : formatted("{} has lost {}; ", job, state.allocation.host_list(lost))) +
           explain_misfit(wish, request.demand, offers, state.allocation,
                          outer != nullptr ? "the enclosing exclusive step " + state.label(*outer) : job);
  }
  if (request.lane_cap == 0 || place_in_lane(floor, step, offers, ancestors_of(step))) return std::nullopt;
  return formatted("the step needs {}{}, but lane '{}' may hold only {}; raise the cap in --queue-lane",
                   counted(*nodes, "node"), *nodes > request.lane_cap ? "" : " besides its ancestors'",
                   request.lane, request.lane_cap);
}

std::optional<RankMap> place_in_lane(const Floor& floor, const Step& step, Offers offers,
                                     const Floor::Counted& counted) {
  Wish wish = Floor::wish_of(step);
  auto map = place(wish, offers);
  if (!map || floor.within_lane_cap(step, *map, counted)) return map;
  // Nodes that the lane holds already count once, so they may still do.
  for (NodeIndex node = 0; node < length(offers); ++node) {
    if (!floor.lane_holds(step.request.lane, node)) offers[node].cost += kNewToLaneCost;
  }
  map = place(wish, offers);
  return map && floor.within_lane_cap(step, *map, counted) ? map : std::nullopt;
}

RankMap foresee(const Floor& floor, const Step& step) {
  const Wish wish = Floor::wish_of(step);
  auto map = place(wish, floor.offers(step));
  if (!map) map = place(wish, floor.offers(step, ancestors_of(step)));
  return map.value_or(RankMap{});
}

}  // namespace steplace
