#include "common/base/mount.hpp"

#include <array>

#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

std::optional<Mount> mount_of(int descriptor) {
  const auto words = split(read_file(formatted("/proc/self/fdinfo/{}", descriptor)).value_or(""), " \t\n");
  const auto key = std::find(words.begin(), words.end(), "mnt_id:");
  if (std::distance(key, words.end()) < 2) return std::nullopt;
  return find_mount(read_file("/proc/self/mountinfo").value_or(""), parse_int(key[1]).value_or(-1));
}

}  // namespace

std::optional<std::string> Mount::local_lock_option() const {
  // NFS, Lustre and SMB. NFS's local_lock=flock leaves the locks of fcntl alone.
  constexpr std::array<std::string_view, 5> kLocal{"nolock", "local_lock=all", "local_lock=posix",
                                                   "localflock", "nobrl"};
  const auto found = std::find_first_of(options.begin(), options.end(), kLocal.begin(), kLocal.end());
  return found == options.end() ? std::nullopt : std::optional(*found);
}

std::optional<Mount> find_mount(std::string_view table, int id) {
  // ID PARENT DEVICE ROOT POINT OPTIONS [TAGS] - TYPE SOURCE OPTIONS
  const std::string head = formatted("{} ", id);
  for (const auto& line : split(table, "\n")) {
    const auto dash = line.starts_with(head) ? line.find(" - ") : std::string::npos;
    if (dash == std::string::npos) continue;
    const auto before = split(line.substr(0, dash), " ");
    const auto after = split(line.substr(dash + 3), " ");
    if (before.size() > 4 && !after.empty()) return Mount{before[4], after[0], split(after.back(), ",")};
  }
  return std::nullopt;
}

void require_shared_locks(int descriptor, const std::string& path) {
  const auto mount = mount_of(descriptor);
  if (const auto option = mount ? mount->local_lock_option() : std::nullopt) {
    refuse_locks(descriptor, path, formatted("with '{}' a lock holds on one host only", *option));
  }
}

void refuse_locks(int descriptor, const std::string& path, const std::string& cause) {
  const auto mount = mount_of(descriptor);
  fail(
      "cannot lock {}: {}; ask your administrator to mount {} with locks that work across hosts, or to set "
      "another state_dir in plugstack.conf",
      path, cause, mount ? formatted("{} ({})", mount->point, mount->type) : "its file system");
}

}  // namespace steplace
