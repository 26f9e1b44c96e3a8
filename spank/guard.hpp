#pragma once

#include <exception>
#include <string>

namespace steplace {

/// Runs `work`, and hands `on_failure` the message of whatever it throws. No exception may unwind into
/// Slurm's C.
template <typename Work, typename OnFailure>
int guarded(const Work& work, const OnFailure& on_failure) noexcept {
  try {
    try {
      work();
      return 0;
    } catch (const std::exception& error) {
      on_failure(error.what());
    } catch (...) {
      on_failure("an unknown error");
    }
  } catch (...) {
    return -1;
  }
  return -1;
}

}  // namespace steplace
