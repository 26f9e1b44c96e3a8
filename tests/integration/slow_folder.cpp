// A folder that is a network round trip away, and has no locks:  slow_folder BACKING MOUNT_POINT MICROSECONDS
// As on NFS, names that exist and attributes are cached for 3 s, and a client knows where a file ends. Every
// other call takes one round trip, and is printed.

#define FUSE_USE_VERSION 31
#include <dirent.h>
#include <fcntl.h>
#include <fuse.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

namespace {

int backing = -1;
int round_trip = 0;
/// The library asks for the attributes of what has just been made, which a server would send along.
thread_local bool has_just_made = false;

void travel(const char* call, const char* path) {
  dprintf(STDOUT_FILENO, "%s %s\n", call, path);
  if (round_trip > 0) usleep(round_trip);
}

const char* relative(const char* path) {
  return path[1] == '\0' ? "." : path + 1;
}

int status(long result) {
  return result < 0 ? -errno : static_cast<int>(result);
}

int descriptor(const fuse_file_info* file) {
  return static_cast<int>(file->fh);
}

int hand_to_caller(const char* path) {
  has_just_made = true;
  return status(fchownat(backing, relative(path), fuse_get_context()->uid, fuse_get_context()->gid, 0));
}

int open_file(const char* path, mode_t mode, fuse_file_info* file) {
  travel("open", path);
  const int opened = openat(backing, relative(path), file->flags, mode);
  if (opened < 0) return -errno;
  file->fh = opened;
  return (file->flags & O_CREAT) != 0 ? hand_to_caller(path) : 0;
}

int list(const char* path, void* names, fuse_fill_dir_t add, off_t /*offset*/, fuse_file_info* /*file*/,
         fuse_readdir_flags /*flags*/) {
  travel("list", path);
  const int opened = openat(backing, relative(path), O_RDONLY | O_DIRECTORY);
  DIR* folder = opened < 0 ? nullptr : fdopendir(opened);
  if (folder == nullptr) return -errno;
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): libfuse has no name for "no flags"
  while (const dirent* entry = readdir(folder)) add(names, entry->d_name, nullptr, 0, {});
  return status(closedir(folder));
}

void add_file_calls(fuse_operations& calls) {
  calls.create = open_file;
  calls.open = [](const char* path, fuse_file_info* file) { return open_file(path, 0, file); };
  calls.release = [](const char*, fuse_file_info* file) { return status(close(descriptor(file))); };
  calls.read = [](const char* path, char* bytes, size_t count, off_t offset, fuse_file_info* file) {
    const int result = status(pread(descriptor(file), bytes, count, offset));
    if (result > 0) travel("read", path);
    return result;
  };
  calls.write = [](const char* path, const char* bytes, size_t count, off_t offset, fuse_file_info* file) {
    travel("write", path);
    return status(pwrite(descriptor(file), bytes, count, offset));
  };
  calls.truncate = [](const char* path, off_t size, fuse_file_info* file) {
    travel("truncate", path);
    return file == nullptr ? -ENOSYS : status(ftruncate(descriptor(file), size));
  };
  calls.lock = [](const char*, fuse_file_info*, int, struct flock*) { return -ENOLCK; };
  calls.flock = [](const char*, fuse_file_info*, int) { return -ENOLCK; };
}

void add_name_calls(fuse_operations& calls) {
  calls.getattr = [](const char* path, struct stat* facts, fuse_file_info*) {
    if (!std::exchange(has_just_made, false)) travel("stat", path);
    return status(fstatat(backing, relative(path), facts, AT_SYMLINK_NOFOLLOW));
  };
  calls.readdir = list;
  calls.mkdir = [](const char* path, mode_t mode) {
    travel("mkdir", path);
    return mkdirat(backing, relative(path), mode) < 0 ? -errno : hand_to_caller(path);
  };
  calls.unlink = [](const char* path) {
    travel("unlink", path);
    return status(unlinkat(backing, relative(path), 0));
  };
  calls.rmdir = [](const char* path) {
    travel("rmdir", path);
    return status(unlinkat(backing, relative(path), AT_REMOVEDIR));
  };
  calls.rename = [](const char* from, const char* to, unsigned flags) {
    travel("rename", from);
    return status(renameat2(backing, relative(from), backing, relative(to), flags));
  };
  calls.utimens = [](const char* path, const timespec* times, fuse_file_info*) {
    travel("touch", path);
    return status(utimensat(backing, relative(path), times, 0));
  };
}

}  // namespace

int main(int count, char** words) {
  if (count != 4) {
    std::fputs("usage: slow_folder BACKING MOUNT_POINT MICROSECONDS\n", stderr);
    return 2;
  }
  backing = open(words[1], O_PATH);
  round_trip = static_cast<int>(std::strtol(words[3], nullptr, 10));
  umask(0);
  fuse_operations calls{};
  add_file_calls(calls);
  add_name_calls(calls);
  calls.init = [](fuse_conn_info*, fuse_config* config) -> void* {
    config->entry_timeout = config->attr_timeout = 3;
    config->direct_io = config->use_ino = 1;
    return nullptr;
  };
  std::string foreground = "-f";
  std::string options = "-oallow_other,default_permissions,max_threads=1000,max_idle_threads=1000";
  std::array arguments{words[0], foreground.data(), options.data(), words[2]};
  return fuse_main(arguments.size(), arguments.data(), &calls, nullptr);
}
