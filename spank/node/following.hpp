#pragma once

#include <optional>

#include "common/config/settings.hpp"
#include "spank/spank.hpp"
#include "spank/task_setup.hpp"

namespace steplace {

/// In a task's process, for --report-bindings and --confine: tells the MPI runtimes not to bind, and in the
/// node's first task starts the follower. The batch and interactive steps have no `setup`.
void arrange_following(spank_t spank, const std::optional<TaskSetup>& setup, const Settings& settings);

}  // namespace steplace
