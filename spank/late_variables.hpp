#pragma once

// Of a heterogeneous step, only the component that srun happens to launch first gets the variables that a
// plugin sets once the step has its id. All of them get the plugin's options, so the variables travel in one.

#include <string>

#include "spank/spank.hpp"

namespace steplace {

/// In srun: sends the task set-ups and the sharing claims that are in its environment.
void send_late_variables();

/// In slurmstepd, for the value of each of our options.
void receive_late_variables(const char* value);
/// Then puts them in the step's environment. Root reads nothing into them.
void deliver_late_variables(spank_t spank);

}  // namespace steplace
