#pragma once

#include <optional>
#include <set>
#include <vector>

#include "common/core/queue/node_occupancy.hpp"

namespace steplace {

/// The steps that may be waiting for a later one, or be waited for by a running one: parents, joiners and
/// sharers, and the steps that those or any child name.
std::set<Ticket> coupled_steps(const State& state);

/// The nodes that are kept for the step that blocks the queue.
class Reservation {
 public:
  /// Nothing while `first` may still be overtaken.
  static std::optional<Reservation> for_step(const State& state, const NodeOccupancy& occupancy,
                                             const Step& first, bool backfill);

  [[nodiscard]] bool keeps(NodeIndex node) const { return is_kept_[node]; }
  /// Whether `step` may pass or borrow the kept nodes.
  [[nodiscard]] bool lets_in(const Step& step, Micros time) const;

  /// Withdraws the kept nodes from `step`'s offers, unless it is let in.
  void restrict(const Step& step, Offers& offers, Micros time) const;

 private:
  Reservation(const State& state, const NodeOccupancy& occupancy, const Step& first,
              std::vector<NodeIndex> nodes, bool lends);
  [[nodiscard]] bool may_pass(const Step& step) const;

  const Step* first_;
  std::vector<NodeIndex> nodes_;
  std::vector<bool> is_kept_;
  std::set<Ticket> coupled_;
  /// Whether a step that `first_` waits for may itself be waiting for a later one.
  bool yields_ = false;
  /// When those steps' time limits will have freed the nodes, if they all have one.
  std::optional<Micros> free_by_;
};

}  // namespace steplace
