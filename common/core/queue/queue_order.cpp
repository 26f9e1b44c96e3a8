#include "common/core/queue/queue_order.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "common/base/lists.hpp"

namespace steplace {
namespace {

/// Priorities and lanes may pass the longest waiter until they have had the allocation this many times over.
constexpr std::int64_t kEldestPatience = 100;

}  // namespace

QueueOrder::QueueOrder(const State& state, const NodeOccupancy& occupancy,
                       const std::vector<const Step*>& waiters)
    : state_(&state), occupancy_(&occupancy) {
  for (const Step* step : waiters) {
    const std::int64_t since = step->progress.nodes_granted_when_eldest;
    if (overdue_ == nullptr && since != kUnknown &&
        state.nodes_granted - since >= kEldestPatience * length(state.allocation.nodes)) {
      overdue_ = step;
    } else {
      lanes_[step->request.lane].push_back(step);
    }
  }
  for (auto& [lane, steps] : lanes_) {
    std::stable_sort(steps.begin(), steps.end(),
                     [](const Step* a, const Step* b) { return a->request.nice < b->request.nice; });
  }
}

void QueueOrder::add(const Step& step) {
  auto& steps = lanes_[step.request.lane];
  const auto is_ahead = [&](const Step* other) {
    return std::pair(other->request.nice, other->ticket) < std::pair(step.request.nice, step.ticket);
  };
  steps.insert(std::partition_point(steps.begin(), steps.end(), is_ahead), &step);
}

const Step* QueueOrder::next() {
  if (overdue_ != nullptr) return std::exchange(overdue_, nullptr);
  if (lanes_.empty()) return nullptr;
  const auto key = [&](const auto& lane) {
    const Step& step = *lane.second.front();
    const auto known = state_->lanes.find(lane.first);
    const std::int64_t served_at = known == state_->lanes.end() ? 0 : known->second.served_at;
    return std::tuple(step.request.nice, occupancy_->lane_size(lane.first), served_at, step.ticket);
  };
  const auto lane = std::min_element(lanes_.begin(), lanes_.end(),
                                     [&](const auto& a, const auto& b) { return key(a) < key(b); });
  const Step* step = lane->second.front();
  lane->second.pop_front();
  if (lane->second.empty()) lanes_.erase(lane);
  return step;
}

}  // namespace steplace
