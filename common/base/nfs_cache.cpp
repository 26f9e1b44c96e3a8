#include "common/base/nfs_cache.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace steplace {

long open_folder_afresh(const char* path) {
  return syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

void refresh_way_to(std::string path) {
  for (auto slash = path.rfind('/'); slash != 0 && slash != std::string::npos; slash = path.rfind('/')) {
    path.resize(slash);
    if (const auto parent = open_folder_afresh(path.c_str()); parent >= 0) {
      close(static_cast<int>(parent));
      return;
    }
  }
}

}  // namespace steplace
