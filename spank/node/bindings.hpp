#pragma once

#include "spank/orders.hpp"
#include "spank/spank.hpp"

namespace steplace {

/// Binds the calling task if `orders` say so, records its masks in the ledger, and prints them if asked.
/// A task that cannot be recorded still runs: the report then names its node.
void bind_and_record(spank_t spank, const Orders& orders);

}  // namespace steplace
