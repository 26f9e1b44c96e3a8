#pragma once

#include <string>

#include "common/core/placement/place.hpp"

namespace steplace {

/// What else in a wish with a fixed map contradicts that map, if anything.
std::optional<std::string> conflict_with_map(const PlacementSpec& spec, const Allocation& allocation);

/// Why `offers` can never hold `spec`, with the numbers and the way out. `whose` names the nodes' owner: "job
/// 42".
std::string explain_misfit(const PlacementSpec& spec, const Demand& demand, const Offers& offers,
                           const Allocation& allocation, const std::string& whose);

}  // namespace steplace
