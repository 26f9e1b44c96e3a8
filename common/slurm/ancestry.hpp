#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace steplace {

/// Tells a task which step it is in: "42.3". SLURM_STEP_ID will not do: it leaks into jobs that a step
/// submits. The name starts with SLURM_ so that it survives --export=NONE.
inline constexpr const char* kStepMarker = "SLURM_STEPLACE_STEP";

/// See `hand_down_ancestry`.
inline constexpr const char* kOuterSteps = "SLURM_STEPLACE_OUTER_STEPS";

/// The ids of `job`'s steps in a list like "42.3,42.0".
std::vector<int> steps_in(std::string_view list, std::uint32_t job);

/// The step of `job` that this process is in, by the marker.
std::optional<int> marked_step(std::uint32_t job);

/// The same for any process, by the slurmstepd above it: a step from before the ledger has no marker.
std::optional<int> step_above(int pid, std::uint32_t job);

/// The ids of the steps of `job` that this process runs inside, the nearest first.
std::vector<int> enclosing_steps(std::uint32_t job);

/// In a nested srun: lets its tasks know of the steps above their own. Without a ledger nothing else on their
/// node would, and a step that one of them starts could wait for its own grandparent.
void hand_down_ancestry(std::uint32_t job);

}  // namespace steplace
