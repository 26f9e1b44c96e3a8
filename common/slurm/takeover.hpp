#pragma once

// Enters the steps that the controller has and the queue has not: they are older than the queue, or their
// sruns lack the plugin or cannot reach it.

#include <functional>
#include <vector>

#include "common/core/queue/state.hpp"
#include "common/slurm/controller.hpp"

namespace steplace {

/// What Slurm and this host's /proc tell of a step.
struct FoundStep {
  /// `kUnknown` for a plain step that an srun of this host is having created.
  int id = kUnknown;
  Request request;
  /// The id of the step that its srun runs in.
  std::optional<int> parent;
  NamedMap map;
  /// What it has of its nodes, in all.
  int cpus = 0;
  /// By the controller's clock.
  Micros started = 0;
};

/// Asks the controller. Each of `live` that `is_known` is left out.
std::vector<FoundStep> describe_steps(std::uint32_t job, std::vector<controller::LiveStep> live,
                                      const std::function<bool(int)>& is_known = nullptr);

/// The same for all of the job's steps, and for those that are being created from this host.
std::vector<FoundStep> find_steps(std::uint32_t job, const std::function<bool(int)>& is_known = nullptr);

/// Those that the state has are left as they are.
void take_over(Changes& changes, const std::vector<FoundStep>& found);

}  // namespace steplace
