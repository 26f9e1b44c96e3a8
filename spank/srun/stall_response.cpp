#include "spank/srun/stall_response.hpp"

#include <unistd.h>

#include "common/base/format.hpp"
#include "common/base/look.hpp"
#include "common/base/stall.hpp"
#include "common/slurm/srun_options.hpp"
#include "spank/spank.hpp"
#include "spank/srun/interruption.hpp"
#include "spank/srun/waiter.hpp"

namespace steplace {
namespace {

std::string describe(const Stall& stall) {
  switch (stall.cause) {
    case Stall::Cause::files:
      return formatted("waits for the state folder: {} does not answer; tell your administrator", stall.path);
    case Stall::Cause::lock:
      return formatted(
          "waits for the lock on {}: another srun keeps it; if that one is stopped, resume it or kill it",
          stall.path);
    case Stall::Cause::input:
      return formatted("waits for its placement file: nothing has finished writing {}; start what writes it",
                       stall.path);
    case Stall::Cause::controller:
      break;
  }
  return "waits for the controller, which is away or has just restarted";
}

void respond(const StallResponse& response, const Stall& stall) {
  if (response.exit_status && response.is_plain && stall.cause == Stall::Cause::files &&
      stall.length >= kLongestLook) {
    _exit(*response.exit_status);
  }
  static std::optional<Stall::Cause> said;
  const bool is_long = stall.length >= kQuietWait;
  if (is_long && std::exchange(said, stall.cause) != stall.cause && !response.quiet) {
    tell("the step " + describe(stall));
  }
  // Work on the ledger is given time to finish.
  if (!is_long && stall.cause != Stall::Cause::input) return;
  if (const int signal = InterruptibleWait::signal()) _exit(response.exit_status.value_or(128 + signal));
  if (is_long && response.patience && stall.length >= *response.patience * kSecond) {
    tell_error("gave up under --immediate: the step " + describe(stall));
    _exit(srun::error_status());
  }
}

}  // namespace

void respond_to_stalls(const StallResponse& response) {
  on_stall([response](const Stall& stall) { respond(response, stall); });
}

}  // namespace steplace
