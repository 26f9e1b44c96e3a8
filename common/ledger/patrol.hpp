#pragma once

// Finds the steps whose sruns can no longer speak for them. It asks the controller only if there are any.

#include <cstdint>
#include <vector>

#include "common/ledger/roll.hpp"
#include "common/queue/state.hpp"
#include "common/slurm/controller.hpp"

namespace steplace {

/// A step that may have outlived its srun, or be gone without its srun saying so.
struct Suspect {
  Step step;
  Roll::Presence srun = Roll::Presence::gone;
  /// Whether its nodes are asked even though they have been before. One may have been away then.
  bool asks_again = false;
  /// Set by `investigate`.
  bool exists = true;
};

/// Ends dead waiters, and takes back grants that nobody has claimed. Returns the steps that need more than
/// that.
std::vector<Suspect> call_roll(Changes& changes, const Roll& roll,
                               std::optional<std::vector<Ticket>> only = std::nullopt);

/// The steps that `call_roll` would do something about.
std::vector<Ticket> find_doubtful(State state, const Roll& roll);

/// Asks the controller, so it runs outside the ledger's lock. With `mend`, it removes the steps that were
/// leaked.
void investigate(std::vector<Suspect>& suspects, std::uint32_t job, bool mend);

void pass_verdicts(Changes& changes, const std::vector<Suspect>& suspects);

}  // namespace steplace
