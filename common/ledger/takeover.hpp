#pragma once

#include <vector>

#include "common/queue/policy.hpp"
#include "common/queue/state.hpp"
#include "common/slurm/controller.hpp"

namespace steplace {

/// Enters the steps that the job has already, into a state that has only its allocation.
void take_over_steps(Changes& changes);

/// Enters those of `live` that the ledger has never had: their sruns lack the plugin, or cannot see it.
void adopt_strangers(Changes& changes, const std::vector<controller::LiveStep>& live, const Policy& policy);

}  // namespace steplace
