#pragma once

#include "common/config/settings.hpp"

namespace steplace {

/// In sbatch and salloc. Slurm itself hands their options on to each srun of the job, so all that is left is
/// to refuse now what every one of those would.
void check_job_defaults(const Settings& settings);

}  // namespace steplace
