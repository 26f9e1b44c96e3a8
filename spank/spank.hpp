#pragma once

// On 22.05, spank.h does not declare its hooks with C linkage.
extern "C" {
#include <slurm/spank.h>
}

#include <optional>
#include <string>

namespace steplace {

/// To the user's stderr in srun, sbatch and a task; to slurmd's log elsewhere.
void tell(const std::string& message);
void tell_error(const std::string& message);

/// A variable of the step's environment, on a node.
std::optional<std::string> step_variable(spank_t spank, const char* name);

template <typename Value>
Value item(spank_t spank, spank_item_t which) {
  Value value{};
  spank_get_item(spank, which, &value);
  return value;
}

}  // namespace steplace
