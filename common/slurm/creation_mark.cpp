#include "common/slurm/creation_mark.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <functional>

#include "common/base/format.hpp"
#include "common/base/process.hpp"
#include "common/slurm/site.hpp"

namespace steplace {
namespace {

/// Linux's pids are below this.
constexpr off_t kPids = off_t{1} << 22;
constexpr std::size_t kRanges = std::size_t{1} << 40;

int open_folder() {
  return open("/dev/shm", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/// Each job has a range of bytes, with one for each pid.
off_t range_of(std::uint32_t job) {
  const std::string key = formatted("{} {} {} {}", site::cluster_name(), this_host(), geteuid(), job);
  return static_cast<off_t>(std::hash<std::string>()(key) % kRanges) * kPids;
}

}  // namespace

CreationMark::CreationMark(std::uint32_t job) : folder_(open_folder()) {
  if (folder_) lock_byte(folder_.get(), range_of(job) + getpid(), F_RDLCK);
}

std::vector<int> CreationMark::holders(std::uint32_t job) {
  const Descriptor folder(open_folder());
  const off_t base = range_of(job);
  std::vector<int> pids;
  for (const ByteLock& lock : folder ? locks_in(folder.get(), base, kPids) : std::vector<ByteLock>{}) {
    // Anyone can lock these bytes, and hide a mark. A step that is missed here is still caught when it lands.
    if (lock.pid == lock.first - base && is_own_process(lock.pid)) pids.push_back(lock.pid);
  }
  return pids;
}

}  // namespace steplace
