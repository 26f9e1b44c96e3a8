#pragma once

#include <optional>
#include <string>

#include "common/base/clock.hpp"

namespace steplace {

/// How long a step waits for a state folder that it can do without.
inline constexpr Micros kLongestLook = 1500 * kMillisecond;

/// Whether `folder` has `name`, which may be a path. Nothing if its file system does not answer in time.
std::optional<bool> look_for(const std::string& folder, const std::string& name);

}  // namespace steplace
