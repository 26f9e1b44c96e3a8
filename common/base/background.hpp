#pragma once

#include <pthread.h>

#include <csignal>
#include <thread>
#include <utility>

namespace steplace {

/// Keeps signals from the calling thread for its lifetime.
class BlockedSignals {
 public:
  /// 0 for all of them.
  explicit BlockedSignals(int signal = 0) {
    sigset_t blocked;
    sigemptyset(&blocked);
    signal == 0 ? sigfillset(&blocked) : sigaddset(&blocked, signal);
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// A thread that takes none of the signals meant for the program that hosts us.
template <typename Work>
std::thread background_thread(Work&& work) {
  const BlockedSignals inherited;
  return std::thread(std::forward<Work>(work));
}

}  // namespace steplace
