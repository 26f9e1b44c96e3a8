#pragma once

#include "spank/spank.hpp"
#include "spank/task_setup.hpp"

namespace steplace {

/// Binds the calling task if `setup` say so, records its masks in the ledger, and prints them if asked.
/// A task that cannot be recorded still runs: the report then names its node.
void bind_and_record(spank_t spank, const TaskSetup& setup);

}  // namespace steplace
