#pragma once

// Under `steplace enable` the nodes do not load the plugin. What needs them is refused, not skipped.

#include "common/config/settings.hpp"
#include "common/core/request/options.hpp"
#include "spank/task_setup.hpp"

namespace steplace {

void check_node_half(const Settings& settings, const Options& options);

/// For a step that has its grant. `arbitrary` is whether it is to be created with -m arbitrary.
void check_without_node_half(Binder wanted, bool arbitrary);

}  // namespace steplace
