#pragma once

// The mount that a file is on, and whether its locks hold on other hosts.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace steplace {

struct Mount {
  std::string point;
  std::string type;
  std::vector<std::string> options;

  /// The option that keeps a network file system's locks to this host, if it has one.
  [[nodiscard]] std::optional<std::string> local_lock_option() const;
};

/// From the text of /proc/PID/mountinfo.
std::optional<Mount> find_mount(std::string_view table, int id);

/// Fails unless locks on the open file may hold on all hosts that see it.
void require_shared_locks(int descriptor, const std::string& path);

/// The error for an open file that cannot be locked. It names the mount.
[[noreturn]] void refuse_locks(int descriptor, const std::string& path, const std::string& cause);

}  // namespace steplace
