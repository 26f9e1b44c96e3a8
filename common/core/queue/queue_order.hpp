#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "common/core/queue/node_occupancy.hpp"

namespace steplace {

/// The order in which waiters get their turn: by --nice, then the lane that holds the fewest nodes, then the
/// lane that was served longest ago, then by arrival. Grants change that order, so it is worked out turn by
/// turn.
class QueueOrder {
 public:
  /// `waiters` come in order of arrival.
  QueueOrder(const State& state, const NodeOccupancy& occupancy, const std::vector<const Step*>& waiters);

  /// One more, whose turn is yet to come.
  void add(const Step& step);

  /// Nothing once all have had their turn.
  const Step* next();

 private:
  const State* state_;
  const NodeOccupancy* occupancy_;
  const Step* overdue_ = nullptr;
  std::map<std::string, std::deque<const Step*>> lanes_;
};

}  // namespace steplace
