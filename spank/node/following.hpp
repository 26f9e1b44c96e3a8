#pragma once

#include <optional>

#include "common/config/settings.hpp"
#include "spank/orders.hpp"
#include "spank/spank.hpp"

namespace steplace {

/// In a task's process, for --report-bindings and --confine: tells the MPI runtimes not to bind, and in the
/// node's first task starts the follower. The batch and interactive steps have no `orders`.
void arrange_following(spank_t spank, const std::optional<Orders>& orders, const Settings& settings);

}  // namespace steplace
