#include "spank/srun/stall.hpp"

#include <unistd.h>

#include "spank/spank.hpp"
#include "spank/srun/interruption.hpp"
#include "spank/srun/srun_options.hpp"

namespace steplace {

void Stall::go_on(const std::string& waits_for) {
  length_ += kWaitSlice;
  if (length_ < kQuietWait) return;
  if (!std::exchange(patience_.is_quiet, true)) tell("the step waits for " + waits_for);
  end_on_signal();
  if (patience_.seconds && length_ >= *patience_.seconds * kSecond) {
    tell_error("gave up under --immediate: the step waits for " + waits_for);
    _exit(srun::error_status());
  }
}

void Stall::end_on_signal() const {
  if (const int signal = InterruptibleWait::signal()) _exit(patience_.exit_status.value_or(128 + signal));
}

}  // namespace steplace
