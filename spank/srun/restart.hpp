#pragma once

#include <termios.h>

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>

#include "common/core/queue/step.hpp"

namespace steplace {

/// What makes srun give up a step that is pending in Slurm.
inline constexpr int kCallOffSignal = SIGTERM;

/// Runs the same srun again from the top. A step that Slurm has put on a held node cannot wait there, as its
/// credential expires, and cannot be moved.
class Restart {
 public:
  Restart();

  /// The job in which this srun has been restarted, if it has.
  [[nodiscard]] std::optional<std::uint32_t> after() const { return after_; }
  /// See `Demand::forced`.
  [[nodiscard]] bool is_forced() const { return is_forced_; }
  /// This srun, which stays the same one.
  [[nodiscard]] Owner owner() const { return {this_process(), true, token_}; }

  /// Under --pty srun makes the terminal raw, and puts back at exit what it found.
  void remember_terminal();

  [[noreturn]] void execute(std::uint32_t job, bool forces) const;

 private:
  bool is_forced_;
  std::string token_;
  sigset_t blocked_signals_{};
  std::optional<std::uint32_t> after_;
  std::optional<termios> terminal_;
};

void announce_restart(const std::string& step, const std::string& cause);

}  // namespace steplace
