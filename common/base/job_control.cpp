#include "common/base/job_control.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>

#include "common/base/file.hpp"

namespace steplace {
namespace {

std::atomic<int> postponers{0};
std::atomic<bool> is_due{false};
/// One for each component of a heterogeneous step.
std::array<std::atomic<const StopSign*>, 128> signs{};

void show_signs(bool stopped) {
  for (const auto& slot : signs) {
    if (const StopSign* sign = slot) sign->show(stopped);
  }
}

void on_stop(int /*signal*/) {
  is_due = true;
  if (postponers > 0 || !is_due.exchange(false)) return;
  const int saved = errno;
  show_signs(true);
  const struct sigaction by_default {};
  struct sigaction ours {};
  sigaction(SIGTSTP, &by_default, &ours);
  raise(SIGTSTP);
  sigaction(SIGTSTP, &ours, nullptr);
  show_signs(false);
  errno = saved;
}

void take_over_signal() {
  static std::once_flag once;
  std::call_once(once, [] {
    struct sigaction action {};
    if (sigaction(SIGTSTP, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
    action.sa_handler = on_stop;
    action.sa_flags = SA_RESTART | SA_NODEFER;
    sigaction(SIGTSTP, &action, nullptr);
  });
}

void replace_sign(const StopSign* old, const StopSign* with) {
  for (auto& slot : signs) {
    if (const StopSign* expected = old; slot.compare_exchange_strong(expected, with)) return;
  }
}

}  // namespace

PostponedStop::PostponedStop() {
  take_over_signal();
  ++postponers;
}

PostponedStop::~PostponedStop() {
  if (--postponers == 0 && is_due.exchange(false)) kill(getpid(), SIGTSTP);
}

StopSign::StopSign(int descriptor, off_t byte) : descriptor_(descriptor), byte_(byte) {
  take_over_signal();
  replace_sign(nullptr, this);
}

StopSign::~StopSign() {
  replace_sign(this, nullptr);
}

void StopSign::show(bool stopped) const {
  lock_byte(descriptor_, byte_, stopped ? F_RDLCK : F_UNLCK);
}

}  // namespace steplace
