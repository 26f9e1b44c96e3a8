#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace steplace {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  /// For another owner.
  [[nodiscard]] int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// An open file whose failures name its path. New files are their owner's alone, and no child inherits one.
class File {
 public:
  static File open(const std::string& path, int flags);
  /// Nothing if there is no such file; any other failure throws.
  static std::optional<File> find(const std::string& path, int flags);

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::int64_t size() const;
  /// False once the path leads to another file, or to none.
  [[nodiscard]] bool is_in_place() const;
  /// To its end, whatever its size says: pipes and the files in /proc have none.
  [[nodiscard]] std::string read(std::int64_t most = INT64_MAX) const;
  /// Fewer than `count` bytes only if the file ends first. Threads may call it together.
  [[nodiscard]] std::string read_at(std::int64_t offset, std::int64_t count) const;
  void write(std::string_view data) const;

 private:
  File(Descriptor descriptor, std::string path)
      : descriptor_(std::move(descriptor)), path_(std::move(path)) {}

  Descriptor descriptor_;
  std::string path_;
};

/// Holds a file of this host against other processes and threads.
class FileLock {
 public:
  /// `count` bytes from `offset`; by default all.
  explicit FileLock(const File& file, off_t offset = 0, off_t count = 0);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  int descriptor_;
  off_t offset_;
  off_t count_;
};

/// Locks one byte for as long as this process keeps the file open. Children do not inherit the lock.
bool lock_byte(int descriptor, off_t offset, short type);

struct ByteLock {
  off_t first = 0;
  off_t end = 0;
  int pid = 0;
};

/// The locks that other processes have in a range, cut to that range. One may hide another on the same bytes.
std::vector<ByteLock> locks_in(int descriptor, off_t offset, off_t count);

/// Nothing if the file cannot be read, as happens in /proc when a process ends.
std::optional<std::string> read_file(const std::string& path);

/// Readers see the old content or the new, never a part.
void replace_file(const std::string& path, std::string_view content);

/// Creates `path` and its missing parents with mode 0700.
void make_private_folder(const std::string& path);

/// The names in a folder; none if it is missing.
std::vector<std::string> list_folder(const std::string& path);

std::string parent_of(const std::string& path);
std::string base_name(const std::string& path);

}  // namespace steplace
