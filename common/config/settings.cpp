#include "common/config/settings.hpp"

#include <pwd.h>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/config/plugstack.hpp"

namespace steplace {
namespace {

/// True for `yes`, false for `no`.
bool one_of(const std::string& key, const std::string& value, std::string_view no, std::string_view yes) {
  if (lower(value) != no && lower(value) != yes) {
    fail("{} is '{}', but must be {} or {}", key, value, no, yes);
  }
  return lower(value) == yes;
}

int whole_number(const std::string& key, const std::string& value) {
  const auto number = parse_int(value);
  if (!number || *number < 0) fail("{} is '{}', but must be a whole number, 0 or more", key, value);
  return *number;
}

std::string expand(const std::string& pattern, const std::string& home, const std::string& user) {
  std::string path;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char field = pattern[at] == '%' ? pattern[++at] : '%';
    if (field != 'h' && field != 'u' && field != '%') {
      fail("state_dir '{}' may only use %h, %u and %%", pattern);
    }
    if (field == '%') path += pattern[at];
    if (field == 'h') path += home;
    if (field == 'u') path += user;
  }
  while (path.size() > 1 && path.back() == '/') path.pop_back();
  return path;
}

void apply(Settings& settings, const std::string& word) {
  const auto equals = word.find('=');
  const std::string key = lower(word.substr(0, equals));
  std::string value = equals == std::string::npos ? "" : word.substr(equals + 1);
  if (value.size() >= 2 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'')) {
    value = value.substr(1, value.size() - 2);
  }
  if (key == "state_dir") {
    if (!expand(value, "/home", "user").starts_with('/')) {
      fail("state_dir '{}' must start with / or %h", value);
    }
    settings.state_dir = value;
  } else if (key == "track") {
    settings.track_all = one_of(key, value, "opt-in", "all");
  } else if (key == "keep_days") {
    settings.keep_days = whole_number(key, value);
  } else if (key == "queue") {
    settings.backfill = one_of(key, value, "fifo", "backfill");
  } else if (key == "name_wait") {
    settings.name_wait_seconds = whole_number(key, value);
  } else if (key == "node_exclusive") {
    const auto exclusive = parse_switch(value);
    if (!exclusive) fail("{} is '{}', but must be yes or no", key, value);
    settings.node_exclusive = *exclusive;
  } else if (key == "node_half") {
    settings.node_half = one_of(key, value, "no", "yes");
  } else {
    fail("'{}' is not a key (state_dir, track, keep_days, queue, name_wait, node_exclusive, node_half)",
         word);
  }
}

}  // namespace

void Settings::require_sound() const {
  if (users_state_dir && !expand(*users_state_dir, "/home", "user").starts_with('/')) {
    fail("{} is '{}', but must start with / or %h, as sruns start in many folders", kStateDirVariable,
         *users_state_dir);
  }
  if (!fault.empty()) fail("plugstack.conf: {}; ask your administrator to mend the steplace.so line", fault);
}

void Settings::take_users_state_dir(const std::optional<std::string>& value) {
  users_state_dir.reset();
  if (value && !trim(*value).empty()) users_state_dir = trim(*value);
}

std::string Settings::state_folder(uid_t user) const {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> buffer(16384);
  getpwuid_r(user, &entry, buffer.data(), buffer.size(), &found);
  if (found == nullptr) fail("user {} is not in this host's password database, so has no state folder", user);
  if (users_state_dir) return expand(*users_state_dir, entry.pw_dir, entry.pw_name);
  const bool personal = expand(state_dir, "a", "a") != expand(state_dir, "b", "b");
  return expand(personal ? state_dir : state_dir + "/%u", entry.pw_dir, entry.pw_name);
}

Settings parse_settings(const std::vector<std::string>& words) {
  // Slurm splits the line at spaces, also those that people put around '='.
  std::vector<std::string> pairs;
  for (const auto& word : split(join(words, " "), " ")) {
    const bool continues =
        !pairs.empty() &&
        (word[0] == '=' || (pairs.back().ends_with('=') && word.find('=') == std::string::npos));
    if (!continues) pairs.emplace_back();
    pairs.back() += word;
  }
  Settings settings;
  settings.take_users_state_dir(environment(kStateDirVariable));
  for (const auto& pair : pairs) {
    try {
      apply(settings, pair);
    } catch (const Error& error) {
      if (settings.fault.empty()) settings.fault = error.what();
    }
  }
  return settings;
}

Settings read_plugstack(const std::string& path) {
  const auto lines = find_plugin_lines(path);
  return parse_settings(lines.empty() ? std::vector<std::string>{} : lines.front().keys);
}

}  // namespace steplace
