#pragma once

#include <csignal>
#include <utility>
#include <vector>

#include "common/base/clock.hpp"
#include "common/ledger/doorbell.hpp"

namespace steplace {

/// While it lives, a wait can be ended by the signals that cancel a pending srun. Until srun has a step it
/// keeps them blocked (22.05, 24.11) or only takes note of them (26.05).
class InterruptibleWait {
 public:
  explicit InterruptibleWait(const Doorbell& doorbell);
  InterruptibleWait(const InterruptibleWait&) = delete;
  InterruptibleWait& operator=(const InterruptibleWait&) = delete;
  ~InterruptibleWait();

  /// Until the doorbell rings, a signal comes, or the time is up.
  void sleep(Micros longest) const;

  /// 0 if none has come.
  [[nodiscard]] static int signal();

 private:
  const Doorbell* doorbell_;
  sigset_t while_asleep_{};
  std::vector<std::pair<int, struct sigaction>> replaced_;
};

}  // namespace steplace
