#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "common/core/queue/step_index.hpp"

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
  explicit State(Allocation job = {});
  State(const State& other);
  State(State&&) = default;
  State& operator=(const State&) = delete;
  State& operator=(State&&) = default;
  ~State() = default;

  Allocation allocation;
  /// Only `apply` changes these two.
  std::map<Ticket, Step> steps;
  StepIndex index;
  Ticket last_ticket = kNobody;
  /// The queue's clock: how many nodes it has granted, counting each node each time.
  std::int64_t nodes_granted = 0;
  /// The waiter that blocks the queue.
  Ticket first = kNobody;
  /// Whether any step has had one of our options. Under track=all none may have.
  bool opted_in = false;
  std::map<std::string, Lane> lanes;

  void apply(const Entry& entry);

  [[nodiscard]] const Step* find(Ticket ticket) const;
  [[nodiscard]] const Step* find_by_id(int id) const;
  [[nodiscard]] const Step* find_by_owner(const Owner& srun) const;
  [[nodiscard]] bool has_any(const std::vector<Ticket>& tickets) const;
  [[nodiscard]] bool has_waiters() const {
    return !index.waiters_by_kind.empty() || !index.other_waiters.empty();
  }
  /// For `Request::ancestors`: the live steps among those `ids`, and their own ancestors.
  [[nodiscard]] std::vector<Ticket> with_ancestors(const std::vector<int>& ids) const;

  [[nodiscard]] std::string label(const Step& step) const { return label_of(step, allocation.job); }
};

/// The only way to change a state: each change is applied at once, and kept for the journal.
class Changes {
 public:
  Changes(State& state, Micros time) : state_(&state), time_(time) {}

  [[nodiscard]] const State& state() const { return *state_; }
  [[nodiscard]] Micros time() const { return time_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] std::vector<Entry> take_entries() && { return std::move(entries_); }

  /// Records `event` with the progress that `change` makes. An ended step leaves the state: `step` then
  /// dangles.
  template <typename Change>
  void note(Event event, const Step& step, const Change& change) {
    entries_.push_back({event, step});
    change(entries_.back().step.progress);
    entries_.back().step.progress.lost_nodes = std::exchange(lost_nodes_, {});
    state_->apply(entries_.back());
  }

  /// Takes effect at once, and is recorded with the next event, if there is one.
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
