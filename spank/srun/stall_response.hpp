#pragma once

#include <optional>

namespace steplace {

/// While srun is blocked on the ledger or the controller, this says so once, and ends srun if the user wants
/// that. A patrol then tidies up, as after any srun that has died.
struct StallResponse {
  bool quiet = false;
  /// The seconds of --immediate, until the step is created.
  std::optional<int> patience;
  /// Once srun is exiting.
  std::optional<int> exit_status;
  bool is_plain = false;
};

void respond_to_stalls(const StallResponse& response);

}  // namespace steplace
