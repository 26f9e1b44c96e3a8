#include "spank/srun/interruption.hpp"

#include <poll.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "common/slurm/srun_options.hpp"

namespace steplace {
namespace {

constexpr std::array kCancelling{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};

std::atomic<int> caught{0};
std::atomic<const Doorbell*> own_doorbell{nullptr};

/// The ring is for when another of srun's threads runs this.
void on_signal(int signal) {
  const int saved = errno;
  caught = signal;
  if (const Doorbell* doorbell = own_doorbell) doorbell->ring(doorbell->name());
  errno = saved;
}

}  // namespace

InterruptibleWait::InterruptibleWait(const Doorbell& doorbell) : doorbell_(&doorbell) {
  own_doorbell = doorbell_;
  pthread_sigmask(SIG_BLOCK, nullptr, &while_asleep_);
  struct sigaction ours {};
  ours.sa_handler = on_signal;
  ours.sa_flags = SA_RESTART;
  for (const int signal : kCancelling) {
    sigaction(signal, &ours, &replaced_.emplace_back(signal, ours).second);
    sigdelset(&while_asleep_, signal);
  }
}

InterruptibleWait::~InterruptibleWait() {
  for (const auto& [signal, action] : replaced_) sigaction(signal, &action, nullptr);
  own_doorbell = nullptr;
}

void InterruptibleWait::sleep(Micros longest) const {
  pollfd doorbell{doorbell_->descriptor(), POLLIN, 0};
  const timespec limit{longest / kSecond, longest % kSecond * 1000};
  if (signal() == 0 && ppoll(&doorbell, 1, &limit, &while_asleep_) > 0) doorbell_->silence();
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
