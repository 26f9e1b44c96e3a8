#pragma once

// A call that blocks on a hung file system cannot be given a time limit. So another thread looks on, and says
// what the first is waiting for. While nothing stalls it never wakes.

#include <functional>
#include <string>

#include "common/base/clock.hpp"

namespace steplace {

struct Stall {
  enum class Cause { files, lock, controller, input };

  Cause cause = Cause::files;
  std::string path;
  /// Not counting the time for which this process was stopped.
  Micros length = 0;
};

/// `respond` is called from that thread, several times a second, for as long as a stall lasts.
void on_stall(std::function<void(const Stall&)> respond);

/// For work in the background, for which nobody waits.
void ignore_stalls_of_this_thread();

/// Marks calls that may block. Watches may be nested, and the innermost counts.
class StallWatch {
 public:
  /// `makes_headway` is asked before each response. If it says so, the stall starts anew.
  StallWatch(Stall::Cause cause, std::string path, std::function<bool()> makes_headway = nullptr);
  StallWatch(const StallWatch&) = delete;
  StallWatch& operator=(const StallWatch&) = delete;
  ~StallWatch();

 private:
  static void look_on();

  Stall stall_;
  std::function<bool()> makes_headway_;
  StallWatch* outer_ = nullptr;
};

}  // namespace steplace
