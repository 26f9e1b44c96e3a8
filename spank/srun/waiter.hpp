#pragma once

#include <variant>

#include "spank/srun/coordinator_client.hpp"

namespace steplace {

struct Turn {
  answer::Grant grant;
  bool has_queued = false;
  bool has_said_why = false;
};

/// Sleeps until the step has its nodes. It throws if the step is refused or out of patience; on a signal it
/// exits.
std::variant<Turn, answer::Failure> wait_for_turn(CoordinatorClient& coordinator, const StepSubmission& step,
                                                  const Patience& patience);

}  // namespace steplace
