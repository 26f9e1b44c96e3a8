#pragma once

// After a failure, a step may live on or be leaked. So its nodes are freed only once the controller no longer
// has it. If the failure was not the step's own, it keeps its place, and its srun starts over.

#include <optional>
#include <string>
#include <vector>

#include "common/core/queue/state.hpp"
#include "common/protocol/messages.hpp"
#include "common/slurm/takeover.hpp"

namespace steplace {

/// What the controller says of a step whose srun is exiting after a failure.
struct FailureReport {
  std::optional<controller::Job> job;
  /// Whether the controller has just come back, and has yet to hear from the step's nodes.
  bool is_starting_up = false;
  bool step_lives_on = false;
  /// All of the job's steps, if the gate may have cancelled this one for a step that the queue has never had.
  std::vector<FoundStep> steps;
};

/// Whether the controller must be asked before the step may end.
bool is_in_doubt(const Step& step, const request::Leave& leave);

/// It blocks, and throws if the controller is away. `nodes` are the step's.
FailureReport ask_about_failure(std::uint32_t job, const Step& step, const std::vector<std::string>& nodes,
                                const request::Leave& leave, Micros time);

/// Ends the step, or keeps it. `report` is null if the controller has not answered.
answer::Done settle_failure(Changes& changes, const Step& step, const request::Leave& leave,
                            const FailureReport* report, bool was_controller_away);

/// The step's own, among those that the job has lost.
std::vector<NodeIndex> lost_nodes_of(const State& state, const Step& step);

}  // namespace steplace
