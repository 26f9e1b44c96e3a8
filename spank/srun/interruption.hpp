#pragma once

#include <csignal>
#include <utility>
#include <vector>

#include "common/protocol/channel.hpp"

namespace steplace {

/// While it lives, a wait can be ended by the signals that cancel a pending srun. Until srun has a step it
/// keeps them blocked (22.05, 24.11) or only takes note of them (26.05).
class InterruptibleWait {
 public:
  InterruptibleWait();
  InterruptibleWait(const InterruptibleWait&) = delete;
  InterruptibleWait& operator=(const InterruptibleWait&) = delete;
  ~InterruptibleWait();

  /// For the wait.
  [[nodiscard]] Interruption interruption() const { return {wake_up_.get(), &while_asleep_}; }

  /// 0 if none has come.
  [[nodiscard]] static int signal();

 private:
  Descriptor wake_up_;
  sigset_t while_asleep_{};
  std::vector<std::pair<int, struct sigaction>> replaced_;
};

}  // namespace steplace
