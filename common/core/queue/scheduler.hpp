#pragma once

#include <optional>
#include <string>

#include "common/core/queue/node_occupancy.hpp"
#include "common/core/queue/policy.hpp"
#include "common/core/queue/state.hpp"

namespace steplace {

/// Grants nodes to every waiter that may have them now, and refuses those that never can.
/// It is a pure function of the state, the time and the policy.
void schedule(Changes& changes, const Policy& policy);

/// When `schedule` may next come to another result by the mere passing of time.
std::optional<Micros> next_deadline(const State& state, const Policy& policy, Micros time);

/// Why `step` could not run even if all steps but its ancestors ended; nothing if it could.
std::optional<std::string> never_fits(const State& state, const NodeOccupancy& occupancy, const Step& step);

/// The map that `step` would get from `offers`, within its lane's cap.
std::optional<RankMap> place_in_lane(const NodeOccupancy& occupancy, const Step& step, Offers offers,
                                     const NodeOccupancy::Counted& counted = nullptr);

/// The map that `step` would get now, or else once the steps in its way have ended.
RankMap foresee(const NodeOccupancy& occupancy, const Step& step);

}  // namespace steplace
