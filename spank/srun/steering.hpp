#pragma once

// Carries a `LaunchPlan` out in srun.

#include "common/config/settings.hpp"
#include "spank/srun/component.hpp"
#include "spank/srun/launch_plan.hpp"

namespace steplace {

/// Makes the plan, and sets srun's options for the step's creation.
LaunchPlan steer(const StepSubmission& step, const answer::Grant& grant, const Settings& settings,
                 const Component& component);

/// Where Slurm has put the step. The parts of a heterogeneous one in an ordinary job are run together.
NamedMap ask_for_map(std::uint32_t job, int id, const Component& component);

/// Fails unless `made`, which is Slurm's map, keeps what our options promise.
void check_layout(const StepSubmission& step, const LaunchPlan& plan, const NamedMap& granted,
                  const NamedMap& made);

void steer_launch(const LaunchPlan& plan);

}  // namespace steplace
