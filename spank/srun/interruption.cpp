#include "spank/srun/interruption.hpp"

#include <sys/eventfd.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "spank/srun/srun_options.hpp"

namespace steplace {
namespace {

constexpr std::array kCancelling{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};

std::atomic<int> caught{0};
std::atomic<int> wake_up{-1};

/// The wake-up is for when another of srun's threads runs this.
void on_signal(int signal) {
  const int saved = errno;
  caught = signal;
  eventfd_write(wake_up, 1);
  errno = saved;
}

}  // namespace

InterruptibleWait::InterruptibleWait() : wake_up_(eventfd(0, EFD_CLOEXEC)) {
  wake_up = wake_up_.get();
  pthread_sigmask(SIG_BLOCK, nullptr, &while_asleep_);
  struct sigaction ours{};
  ours.sa_handler = on_signal;
  ours.sa_flags = SA_RESTART;
  for (const int signal : kCancelling) {
    sigaction(signal, &ours, &replaced_.emplace_back(signal, ours).second);
    sigdelset(&while_asleep_, signal);
  }
}

InterruptibleWait::~InterruptibleWait() {
  for (const auto& [signal, action] : replaced_) sigaction(signal, &action, nullptr);
  wake_up = -1;
}

int InterruptibleWait::signal() {
  if (caught != 0) return caught;
  sigset_t blocked;
  sigpending(&blocked);
  for (const int signal : kCancelling) {
    if (sigismember(&blocked, signal) == 1) return signal;
  }
  return srun::pending_signal();
}

}  // namespace steplace
