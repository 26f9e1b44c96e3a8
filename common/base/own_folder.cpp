#include "common/base/own_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/base/file.hpp"
#include "common/base/format.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

std::optional<uid_t> owner_of(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 ? std::optional(status.st_uid) : std::nullopt;
}

std::string unless_taken(const std::string& wanted) {
  const auto owner = owner_of(wanted);
  const std::string parent = parent_of(wanted);
  struct stat status{};
  if (owner == geteuid() || owner == 0U || stat(parent.c_str(), &status) != 0 ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) == 0) {
    return wanted;
  }
  // The other user may since have given the name up, to move us back and forth.
  auto names = access(parent.c_str(), R_OK) == 0 ? list_folder(parent) : std::vector<std::string>{};
  std::erase_if(names, [head = base_name(wanted) + "."](const std::string& name) {
    return !name.starts_with(head) || !parse_int(name.substr(head.size()));
  });
  std::sort(names.begin(), names.end());
  for (const auto& name : names) {
    std::string path = formatted("{}/{}", parent, name);
    if (owner_of(path) == geteuid()) return path;
  }
  std::string path = wanted;
  for (int number = 1; owner_of(path).value_or(geteuid()) != geteuid(); ++number) {
    path = formatted("{}.{}", wanted, number);
  }
  return path;
}

}  // namespace

std::string own_folder(const std::string& wanted, bool creates) {
  for (;;) {
    std::string own = unless_taken(wanted);
    const bool was_taken = creates && owner_of(own) != geteuid() && mkdir(own.c_str(), 0700) != 0 &&
                           errno == EEXIST && unless_taken(wanted) != own;
    if (!was_taken) return own;
  }
}

}  // namespace steplace
