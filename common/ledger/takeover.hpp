#pragma once

#include "common/queue/state.hpp"

namespace steplace {

/// Enters the steps that the job has already, into a state that has only its allocation.
void take_over_steps(Changes& changes);

}  // namespace steplace
