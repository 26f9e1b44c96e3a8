#pragma once

#include <string>

#include "common/ledger/ledger.hpp"

namespace steplace {

struct Departure {
  int exit_status = 0;
  /// False for an srun whose job ends with it.
  bool job_goes_on = true;
  /// Whether srun failed to create the step on the nodes that we picked.
  bool failed_to_create = false;
  /// See `has_logged_since_launch`.
  bool may_have_lost_tasks = false;
  /// Whether the step has spent time in the queue.
  bool has_queued = false;
  /// False under --immediate.
  bool is_patient = true;
  /// For a step from before the ledger: see `Request::command`.
  std::string command;
};

/// Tells the ledger that this srun is exiting. After a failure its step may live on, or be leaked, so the
/// nodes are freed only once the controller no longer has the step.
///
/// If the failure was not the step's own, it keeps its place and the cause is returned: srun is to start
/// over.
std::string depart(Ledger& ledger, const Departure& departure);

}  // namespace steplace
