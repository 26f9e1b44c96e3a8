#include "common/base/stall.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <system_error>

#include "common/base/background.hpp"

namespace steplace {
namespace {

constexpr Micros kTick = 250 * kMillisecond;

struct Onlooker {
  std::mutex mutex;
  std::function<void(const Stall&)> respond;
  StallWatch* innermost = nullptr;
  int timer = -1;
};

/// Never destroyed, as there are watches at exit.
Onlooker& onlooker() {
  static auto* const one = new Onlooker;
  return *one;
}

thread_local bool is_ignored = false;

void set_timer(Micros period) {
  const timespec time{0, period * 1000};
  const itimerspec ticks{time, time};
  timerfd_settime(onlooker().timer, 0, &ticks, nullptr);
}

}  // namespace

void on_stall(std::function<void(const Stall&)> respond) {
  const std::lock_guard lock(onlooker().mutex);
  onlooker().respond = std::move(respond);
}

void ignore_stalls_of_this_thread() {
  is_ignored = true;
}

StallWatch::StallWatch(Stall::Cause cause, std::string path, std::function<bool()> makes_headway)
    : stall_{cause, std::move(path)}, makes_headway_(std::move(makes_headway)) {
  if (is_ignored) return;
  const std::lock_guard lock(onlooker().mutex);
  if (onlooker().timer < 0) {
    onlooker().timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    try {
      if (onlooker().timer >= 0) background_thread(look_on).detach();
    } catch (const std::system_error&) {
      close(std::exchange(onlooker().timer, -1));  // The work matters more than the watch.
    }
  }
  outer_ = std::exchange(onlooker().innermost, this);
  if (outer_ == nullptr) set_timer(kTick);
}

StallWatch::~StallWatch() {
  if (is_ignored) return;
  const std::lock_guard lock(onlooker().mutex);
  onlooker().innermost = outer_;
  if (outer_ == nullptr) set_timer(0);
}

void StallWatch::look_on() {
  for (std::uint64_t ticks = 0; read(onlooker().timer, &ticks, sizeof ticks) > 0 || errno == EINTR;) {
    const std::lock_guard lock(onlooker().mutex);
    StallWatch* watch = onlooker().innermost;
    if (watch == nullptr) continue;
    try {
      const bool moves = watch->makes_headway_ && watch->makes_headway_();
      watch->stall_.length = moves ? 0 : watch->stall_.length + kTick;
      if (onlooker().respond) onlooker().respond(watch->stall_);
    } catch (const std::exception&) {
      continue;  // The next tick tries again.
    }
  }
}

}  // namespace steplace
