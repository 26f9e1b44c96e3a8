#pragma once

#include "common/ledger/ledger.hpp"

namespace steplace {

/// Tells the ledger that this srun is exiting. After a failure its step may live on, or be leaked: with
/// `check`, the nodes are freed only once the controller no longer has the step.
void depart(Ledger& ledger, int exit_status, bool check);

}  // namespace steplace
