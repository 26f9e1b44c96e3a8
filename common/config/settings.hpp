#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace steplace {

inline constexpr const char* kStateDirVariable = "STEPLACE_STATE_DIR";

/// The keys of our line in plugstack.conf.
struct Settings {
  std::string state_dir = "%h/.local/state/steplace";
  bool track_all = false;
  int keep_days = 30;
  bool backfill = true;
  int name_wait_seconds = 10;
  bool node_exclusive = false;
  /// False on the line that `steplace enable` writes: the nodes do not load the plugin.
  bool node_half = true;

  /// From `kStateDirVariable`. It takes the place of `state_dir`.
  std::optional<std::string> users_state_dir;

  /// What is wrong with the line, if anything. It is kept, not thrown, as plain steps must run regardless.
  std::string fault;

  void require_sound() const;
  /// Takes the value of `kStateDirVariable`, unless that is unset or blank.
  void take_users_state_dir(const std::optional<std::string>& value);

  /// The folder that holds `user`'s ledgers, and nobody else's.
  [[nodiscard]] std::string state_folder(uid_t user) const;
};

Settings parse_settings(const std::vector<std::string>& words);

/// The settings on the steplace line of a plugstack file or of one that it includes; else the defaults.
Settings read_plugstack(const std::string& path);

}  // namespace steplace
