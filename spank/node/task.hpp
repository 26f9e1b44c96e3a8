#pragma once

#include "common/config/settings.hpp"
#include "spank/spank.hpp"

namespace steplace {

/// In slurmstepd, before it forks them.
void prepare_tasks(spank_t spank);

/// In each task's process, as the user, just before its program starts.
void prepare_task(spank_t spank, const Settings& settings);

}  // namespace steplace
