#pragma once

// The step with which `steplace report` reads the nodes. To the queue and the gate it is no step at all.

namespace steplace {

/// It is "1" in the environment of the probe's srun.
inline constexpr const char* kProbeVariable = "SLURM_STEPLACE_PROBE";
inline constexpr const char* kProbeStepName = "steplace-probe";

}  // namespace steplace
