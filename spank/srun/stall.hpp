#pragma once

#include <optional>
#include <string>

#include "common/base/clock.hpp"

namespace steplace {

/// A step that has waited this long says why.
inline constexpr Micros kQuietWait = 2 * kSecond;
/// How often a wait that srun's signals cannot interrupt looks for them.
inline constexpr Micros kWaitSlice = 250 * kMillisecond;

/// How the user wants srun to wait.
struct Patience {
  bool is_quiet = false;
  /// The seconds of --immediate, until the step is created.
  std::optional<int> seconds;
  /// Once srun is exiting.
  std::optional<int> exit_status;
};

/// A wait for something other than nodes. It says so once, and ends srun if the user wants that. The
/// coordinator then tidies up, as after any srun that has died.
class Stall {
 public:
  explicit Stall(const Patience& patience) : patience_(patience) {}

  /// After each `kWaitSlice`. So the time for which srun was stopped does not count.
  void go_on(const std::string& waits_for);
  void end_on_signal() const;

 private:
  Patience patience_;
  Micros length_ = 0;
};

}  // namespace steplace
