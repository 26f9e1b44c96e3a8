#pragma once

#include <optional>
#include <string>

#include "common/queue/floor.hpp"
#include "common/queue/policy.hpp"
#include "common/queue/state.hpp"

namespace steplace {

/// Grants nodes to every waiter that may have them now, and refuses those that never can.
/// It is a pure function of the state, the time and the policy.
void schedule(Changes& changes, const Policy& policy);

/// Why `step` could not run even if all steps but its ancestors ended; nothing if it could.
std::optional<std::string> never_fits(const State& state, const Floor& floor, const Step& step);

/// The map that `step` would get from `offers`, within its lane's cap.
std::optional<RankMap> place_in_lane(const Floor& floor, const Step& step, Offers offers,
                                     const Floor::Counted& counted = Floor::everyone);

/// The map that `step` would get now, or else once the steps in its way have ended.
RankMap foresee(const Floor& floor, const Step& step);

}  // namespace steplace
