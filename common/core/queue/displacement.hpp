#pragma once

#include "common/core/queue/state.hpp"

namespace steplace {

/// Slurm may place a plain step on CPUs, memory or GRES that the queue has just granted. The granted step
/// then pends in Slurm, and must not keep its room from steps that the plain one may be waiting for. So it
/// goes back into the queue.
void requeue_displaced_steps(Changes& changes);

}  // namespace steplace
