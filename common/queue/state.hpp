#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "common/queue/sleepers.hpp"
#include "common/queue/step.hpp"

namespace steplace {

enum class Event {
  arrived,
  linked,
  came_first,
  became_eldest,
  granted,
  claimed,
  lapsed,
  resumed,
  started,
  orphaned,
  ended,
};

/// One event, with its step as the event leaves it.
struct Entry {
  Event event = Event::arrived;
  Step step;
};

struct Lane {
  /// The cap that its steps last gave.
  int cap = 0;
  /// `State::nodes_granted` after its last grant.
  std::int64_t served_at = 0;

  bool operator==(const Lane&) const = default;
};

/// All that the queue knows of an allocation. Ended steps are not part of it, so it does not grow with
/// history.
struct State {
  Allocation allocation;
  /// Those that are awake. That is all that have an ancestor, a link or a partner, all that one of those
  /// names, and each that is between a grant and its start. The `find` functions wake whom they find.
  mutable std::map<Ticket, Step> steps;
  mutable Sleepers sleepers;
  Ticket last_ticket = kNobody;
  /// The queue's clock: how many nodes it has granted, counting each node each time.
  std::int64_t nodes_granted = 0;
  /// The waiter that blocks the queue.
  Ticket first = kNobody;
  /// Whether any step has had one of our options. Under track=all none may have.
  bool opted_in = false;
  std::map<std::string, Lane> lanes;
  /// The latest `Request::context`s.
  std::vector<std::string> contexts;

  void apply(const Entry& entry);

  [[nodiscard]] const Step* find(Ticket ticket) const;
  [[nodiscard]] const Step* find_by_id(int id) const;
  [[nodiscard]] const Step* find_by_owner(const Process& srun) const;
  [[nodiscard]] bool has_any(const std::vector<Ticket>& tickets) const;
  [[nodiscard]] bool has_exclusive_step() const;
  [[nodiscard]] std::size_t step_count() const { return steps.size() + sleepers.count(); }

  /// Wakes the sleepers that pass `test`.
  template <typename Test>
  void wake(const Test& test) const {
    sleepers.for_each(test, [&](std::size_t at) { wake_at(at); });
  }
  void wake_all() const;
  /// Wakes the waiter that stands behind `ticket` and asks for the same. Null if there is none asleep.
  const Step* wake_next_alike(Ticket ticket) const;

  [[nodiscard]] std::string label(const Step& step) const { return label_of(step, allocation.job); }

  bool operator==(const State& other) const;

 private:
  const Step* wake_at(std::size_t at) const;
};

/// The only way to change a state: each change is applied at once, and kept for the journal.
class Changes {
 public:
  Changes(State& state, Micros time) : state_(&state), time_(time) {}

  [[nodiscard]] const State& state() const { return *state_; }
  [[nodiscard]] Micros time() const { return time_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  /// Records `event` with the progress that `change` makes. An ended step leaves the state: `step` then
  /// dangles.
  template <typename Change>
  void note(Event event, const Step& step, const Change& change) {
    entries_.push_back({event, step});
    change(entries_.back().step.progress);
    entries_.back().step.progress.lost_nodes = std::exchange(lost_nodes_, {});
    state_->apply(entries_.back());
  }

  /// Takes effect at once, and is recorded with the next event.
  void lose_nodes(std::vector<std::string> names) {
    state_->allocation.lose(names);
    lost_nodes_ = std::move(names);
  }

 private:
  State* state_;
  Micros time_;
  std::vector<Entry> entries_;
  std::vector<std::string> lost_nodes_;
};

}  // namespace steplace
