#pragma once

// Variables by which steplace's processes on a node know each other. The names start with SLURM_ so that they
// survive --export=NONE.

namespace steplace {

/// "HOST:PID" of `steplace run`, in the tasks that hold its nodes.
inline constexpr const char* kHolderMarker = "SLURM_STEPLACE_HOLDER";

/// "PID:CPUS": what a task was bound to when its program started.
inline constexpr const char* kLaunchMarker = "SLURM_STEPLACE_LAUNCH";

/// The GPUs that Slurm has given a task, where SLURM_STEP_GPUS has others: we have chosen among them, or see
/// `has_untrue_gpus`.
inline constexpr const char* kOfferedGpusMarker = "SLURM_STEPLACE_OFFERED_GPUS";

/// In the tasks of a followed step, with one of the two values below. The daemons of an mpirun that such a
/// task starts are followed in the same way.
inline constexpr const char* kFollowMarker = "SLURM_STEPLACE_FOLLOW";
inline constexpr const char* kFollowToRecord = "record";
inline constexpr const char* kFollowToConfine = "confine";

}  // namespace steplace
