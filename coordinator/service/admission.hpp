#pragma once

// Makes a step's request from what its srun has sent, once, and enters it.

#include <optional>
#include <string>
#include <vector>

#include "common/core/queue/policy.hpp"
#include "common/core/queue/state.hpp"
#include "common/protocol/messages.hpp"

namespace steplace {

/// What --placement=like: names.
struct Model {
  Link link;
  /// Nothing for a step of this job.
  std::optional<std::uint32_t> other_job;
};
std::optional<Model> model_of(const Options& options, std::uint32_t job);

/// Enters a step that is yet to be created. It may be refused at once. `other_jobs_map` is that of the model.
Ticket admit(Changes& changes, const StepSubmission& step, const NamedMap& other_jobs_map = {});

/// Enters a step to which another coordinator has granted `map`.
Ticket admit_granted(Changes& changes, const StepSubmission& step, const NamedMap& map);

/// Enters a step that Slurm has created. `known` is its entry, if it has been taken over.
Ticket admit_created(Changes& changes, const StepSubmission& step, const Step* known);

/// The map that the step would get, one line a node. It fails if the step would be refused.
std::vector<std::string> preview(State state, const Policy& policy, Micros time, const StepSubmission& step,
                                 const NamedMap& other_jobs_map);

/// The refusal of `ticket` among `entries`, if it has ended there.
std::optional<std::string> refusal_in(const std::vector<Entry>& entries, Ticket ticket);

}  // namespace steplace
