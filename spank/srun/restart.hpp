#pragma once

#include <termios.h>

#include <cstdint>
#include <optional>

namespace steplace {

/// Runs the same srun again from the top. A step that Slurm has put on a held node cannot wait there, as its
/// credential expires, and cannot be moved.
class Restart {
 public:
  Restart();

  /// The job in which this srun has been restarted, if it has.
  [[nodiscard]] std::optional<std::uint32_t> after() const { return after_; }

  /// Under --pty srun makes the terminal raw, and puts back at exit what it found.
  void remember_terminal();

  [[noreturn]] void now(std::uint32_t job) const;

 private:
  std::optional<std::uint32_t> after_;
  std::optional<termios> terminal_;
};

}  // namespace steplace
