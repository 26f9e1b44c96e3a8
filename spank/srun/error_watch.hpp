#pragma once

// When a node fails under --no-kill, srun logs that and may still exit with 0. No hook is told. So that other
// steps need not ask the controller, this notes whether srun has logged anything at all since the launch.

namespace steplace {

void watch_for_logged_errors();
bool has_logged_since_launch();

}  // namespace steplace
