#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/core/placement/demand.hpp"
#include "common/core/placement/spec.hpp"

namespace steplace {

/// What one node offers to one step.
struct Offer {
  /// Tasks that it could ever hold. This decides how many nodes the step takes.
  int room = 0;
  /// Tasks that it can take now.
  int free = 0;
  /// Where the wish leaves a choice, cheaper nodes go first.
  std::int64_t cost = 0;
  int gpus = 0;
};

/// One for each node of the allocation.
using Offers = std::vector<Offer>;

/// The offers of an allocation in which nothing runs.
Offers idle_offers(const Allocation& allocation, const Demand& demand, const PlacementSpec& spec);

/// The map for `spec`, or nothing if it has to wait. Busy nodes never make it settle for more or smaller
/// ones.
std::optional<RankMap> place(const PlacementSpec& spec, const Offers& offers);

/// How many nodes `spec` takes; nothing if no nodes could ever hold it.
std::optional<int> node_count(const PlacementSpec& spec, const Offers& offers);

/// For each node, whether some placement of `spec` could use it.
std::vector<bool> useful_nodes(const PlacementSpec& spec, const Offers& offers);

}  // namespace steplace
