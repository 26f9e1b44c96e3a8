#pragma once

// The ledger schedules and the gate guarantees: no task starts on a held node, even if its srun never saw the
// ledger. The first step on a node wins.

#include "spank/spank.hpp"

namespace steplace {

/// In slurmstepd, as root. It waits `kGateWait` at most, and opens one file in slurmd's spool folder.
void enter_gate(spank_t spank);

/// In each task's process, as the user. It does not return if the step was turned away: to fail any earlier
/// would leave srun with no message and status 0.
void stop_if_turned_away(spank_t spank);

/// In slurmstepd, once all processes of the step are gone.
void leave_gate();

}  // namespace steplace
