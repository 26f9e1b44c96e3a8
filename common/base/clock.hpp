#pragma once

#include <chrono>
#include <cstdint>

namespace steplace {

/// Microseconds: a span, or a moment since the Unix epoch.
using Micros = std::int64_t;

inline constexpr Micros kMillisecond = 1000;
inline constexpr Micros kSecond = 1000 * kMillisecond;
inline constexpr Micros kMinute = 60 * kSecond;

inline Micros now() {
  using std::chrono::microseconds;
  using std::chrono::system_clock;
  return std::chrono::duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
}

/// For spans: it is never set back or forward.
inline Micros steady_now() {
  using std::chrono::microseconds;
  using std::chrono::steady_clock;
  return std::chrono::duration_cast<microseconds>(steady_clock::now().time_since_epoch()).count();
}

}  // namespace steplace
