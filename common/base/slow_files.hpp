#pragma once

// A call on a hung file system cannot be given a time limit, and a thread that is stuck in one may keep its
// process from ending. So these make their calls in a child process, and leave it behind if need be.

#include <optional>
#include <string>

#include "common/base/clock.hpp"

namespace steplace {

/// How long anything waits for a state folder that it can do without.
inline constexpr Micros kLongestFileWait = 1500 * kMillisecond;

struct Peek {
  /// False if the file system does not answer in time.
  bool is_answered = false;
  /// The start of the file; nothing if it cannot be opened.
  std::optional<std::string> text;
};

/// Reads a small file in `folder`, also one that another host has just made. `name` may be a path.
Peek peek(const std::string& folder, const std::string& name);

enum class Appended { no, at_the_start, at_the_end };

/// It creates the file if need be.
Appended append_to_file(const std::string& path, const std::string& text);

}  // namespace steplace
