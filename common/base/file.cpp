#include "common/base/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "common/base/error.hpp"
#include "common/base/nfs_cache.hpp"

namespace steplace {
namespace {

struct flock lock_range(short type, off_t offset, off_t count) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = offset;
  range.l_len = count;
  return range;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

File File::open(const std::string& path, int flags) {
  auto file = find(path, flags);
  if (!file) fail("cannot open {}: {}", path, errno_text(ENOENT));
  return std::move(*file);
}

std::optional<File> File::find(const std::string& path, int flags) {
  Descriptor descriptor(static_cast<int>(TEMP_FAILURE_RETRY(::open(path.c_str(), flags | O_CLOEXEC, 0600))));
  if (descriptor) return File(std::move(descriptor), path);
  if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
  fail("cannot open {}: {}", path, errno_text());
}

std::int64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor(), &status) != 0) fail("cannot read {}: {}", path_, errno_text());
  return status.st_size;
}

bool File::is_in_place() const {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor(), &opened) == 0 && stat(path_.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino && opened.st_dev == named.st_dev;
}

std::string File::read(std::int64_t most) const {
  constexpr std::int64_t kFirstRead = 4096;
  // A caller that states a limit expects more than the few lines of a file in /proc.
  std::string data(std::min(most == INT64_MAX ? kFirstRead : 8 * kFirstRead, most), '\0');
  std::int64_t filled = 0;
  while (filled < most) {
    if (filled == std::ssize(data)) data.resize(std::min(std::max(2 * filled, size() + kFirstRead), most));
    const ssize_t count = ::read(descriptor(), data.data() + filled, data.size() - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail("cannot read {}: {}", path_, errno_text());
    filled += std::max<ssize_t>(count, 0);
  }
  data.resize(filled);
  return data;
}

std::string File::read_at(std::int64_t offset, std::int64_t count) const {
  std::string data(count, '\0');
  std::int64_t filled = 0;
  while (filled < count) {
    const ssize_t more = pread(descriptor(), data.data() + filled, count - filled, offset + filled);
    if (more == 0) break;
    if (more < 0 && errno != EINTR) fail("cannot read {}: {}", path_, errno_text());
    filled += std::max<ssize_t>(more, 0);
  }
  data.resize(filled);
  return data;
}

void File::write(std::string_view data) const {
  while (!data.empty()) {
    const ssize_t count = ::write(descriptor(), data.data(), data.size());
    if (count < 0 && errno != EINTR) fail("cannot write {}: {}", path_, errno_text());
    data.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

FileLock::FileLock(const File& file, off_t offset, off_t count)
    : descriptor_(file.descriptor()), offset_(offset), count_(count) {
  auto range = lock_range(F_WRLCK, offset, count);
  if (TEMP_FAILURE_RETRY(fcntl(descriptor_, F_OFD_SETLKW, &range)) != 0) {
    fail("cannot lock {}: {}", file.path(), errno_text());
  }
}

FileLock::~FileLock() {
  auto range = lock_range(F_UNLCK, offset_, count_);
  fcntl(descriptor_, F_OFD_SETLK, &range);
}

bool lock_byte(int descriptor, off_t offset, short type) {
  auto range = lock_range(type, offset, 1);
  return fcntl(descriptor, F_SETLK, &range) == 0;
}

std::vector<ByteLock> locks_in(int descriptor, off_t offset, off_t count) {
  std::vector<ByteLock> locks;
  // The kernel tells of one lock at a time, from anywhere in the range that it is asked about.
  for (std::vector<std::pair<off_t, off_t>> open{{offset, offset + count}}; !open.empty();) {
    const auto [first, end] = open.back();
    open.pop_back();
    if (first >= end) continue;
    auto range = lock_range(F_WRLCK, first, end - first);
    if (fcntl(descriptor, F_GETLK, &range) != 0) fail("cannot test a file lock: {}", errno_text());
    if (range.l_type == F_UNLCK) continue;
    const off_t last = range.l_len == 0 ? end : std::min(end, range.l_start + range.l_len);
    locks.push_back({std::max(first, range.l_start), last, range.l_pid});
    open.emplace_back(first, locks.back().first);
    open.emplace_back(last, end);
  }
  return locks;
}

std::optional<std::string> read_file(const std::string& path) {
  try {
    if (const auto file = File::find(path, O_RDONLY)) return file->read();
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void replace_file(const std::string& path, std::string_view content) {
  const std::string draft = formatted("{}.{}.new", path, getpid());
  try {
    File::open(draft, O_WRONLY | O_CREAT | O_TRUNC).write(content);
    if (rename(draft.c_str(), path.c_str()) != 0) fail("cannot write {}: {}", path, errno_text());
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
}

void make_private_folder(const std::string& path) {
  const auto made = [&] { return mkdir(path.c_str(), 0700) == 0 || errno == EEXIST; };
  if (made()) return;
  if (errno == ENOENT && parent_of(path) != path) {
    make_private_folder(parent_of(path));
    refresh_way_to(path);
    if (made()) return;
  }
  fail("cannot create {}: {}", path, errno_text());
}

std::vector<std::string> list_folder(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder && errno != ENOENT && errno != ENOTDIR) fail("cannot list {}: {}", path, errno_text());
  std::vector<std::string> names;
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    const std::string name = entry->d_name;
    if (name != "." && name != "..") names.push_back(name);
  }
  return names;
}

std::string parent_of(const std::string& path) {
  const auto slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, std::max<std::size_t>(slash, 1));
}

std::string base_name(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

}  // namespace steplace
