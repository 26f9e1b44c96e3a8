#include "common/base/slow_files.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "common/base/background.hpp"
#include "common/base/file.hpp"
#include "common/base/nfs_cache.hpp"
#include "common/base/process.hpp"

namespace steplace {
namespace {

/// The child shares its parent's memory, so it makes only bare system calls.
struct Errand {
  void (*work)(Errand&) = nullptr;
  std::string path;
  std::string text;
  /// How much of `path` is the folder.
  std::size_t folder_length = 0;
  long result = -1;
  /// The child's end of a pipe, which shows when it ends.
  int kept_open = -1;
  std::array<char, 32768> stack;
};

/// Whoever reads the parent's output waits for every process that has it open.
void close_all_but(int kept) {
  syscall(SYS_dup3, kept, STDIN_FILENO, 0);
  constexpr int kCloseRange = 436;  // on every architecture, from Linux 5.9
  if (syscall(kCloseRange, 1, ~0U, 0) == 0) return;
  constexpr int kUsualLimit = 1024;
  for (int descriptor = 1; descriptor < kUsualLimit; ++descriptor) syscall(SYS_close, descriptor);
}

int run_child(void* data) {
  Errand& errand = *static_cast<Errand*>(data);
  close_all_but(errand.kept_open);
  errand.work(errand);
  return 0;
}

/// Null if the child has hung, or cannot be started.
std::unique_ptr<Errand> run(std::unique_ptr<Errand> errand) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return nullptr;
  const Descriptor until_it_ends(ends[0]);
  const BlockedSignals none_for_the_child;
  pid_t child = 0;
  {
    const Descriptor childs_end(errand->kept_open = ends[1]);
    child = clone(run_child, errand->stack.data() + errand->stack.size(), CLONE_VM, errand.get());
  }
  if (child < 0) return nullptr;
  pollfd end{until_it_ends.get(), POLLIN, 0};
  while (poll(&end, 1, kLongestFileWait / kMillisecond) <= 0) {
    // On a crowded host it may only be waiting for a CPU.
    if (is_runnable(child) || poll(&end, 1, 0) > 0) continue;
    kill(child, SIGKILL);
    static_cast<void>(errand.release());  // NOLINT(bugprone-unused-return-value): the child may still use it
    return nullptr;
  }
  waitpid(child, nullptr, __WCLONE);
  return errand;
}

/// Opens the last folder on the way that is known to exist, which has an NFS client check its names.
void read_afresh(Errand& errand) {
  char* const path = errand.path.data();
  std::size_t known = 0;
  for (auto slash = errand.path.find('/', 1); slash <= errand.folder_length;
       slash = errand.path.find('/', slash + 1)) {
    path[slash] = '\0';
    const bool exists = syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
    path[slash] = '/';
    if (!exists) break;
    known = slash;
  }
  path[known] = '\0';
  const auto folder = open_folder_afresh(path);
  path[known] = '/';
  const auto file = folder < 0 ? syscall(SYS_openat, AT_FDCWD, path, O_RDONLY)
                               : syscall(SYS_openat, folder, path + known + 1, O_RDONLY);
  errand.result = file < 0 ? -1 : syscall(SYS_read, file, errand.text.data(), errand.text.size());
}

void append(Errand& errand) {
  const auto file = syscall(SYS_openat, AT_FDCWD, errand.path.c_str(), O_WRONLY | O_APPEND | O_CREAT, 0600);
  if (file < 0) return;
  if (syscall(SYS_write, file, errand.text.data(), errand.text.size()) > 0)
    errand.result = syscall(SYS_lseek, file, 0, SEEK_CUR);
  // A network file system sends the data now, and may hang in that.
  syscall(SYS_close, file);
}

}  // namespace

Peek peek(const std::string& folder, const std::string& name) {
  constexpr std::size_t kLongestText = 1024;
  auto errand = std::make_unique_for_overwrite<Errand>();
  errand->work = read_afresh;
  errand->path = folder + "/" + name;
  errand->text.resize(kLongestText);
  errand->folder_length = folder.size();
  errand = run(std::move(errand));
  if (!errand || errand->result < 0) return {errand != nullptr};
  return {true, errand->text.substr(0, errand->result)};
}

Appended append_to_file(const std::string& path, const std::string& text) {
  auto errand = std::make_unique_for_overwrite<Errand>();
  errand->work = append;
  errand->path = path;
  errand->text = text;
  errand = run(std::move(errand));
  if (!errand || errand->result < 0) return Appended::no;
  return errand->result == std::ssize(text) ? Appended::at_the_start : Appended::at_the_end;
}

}  // namespace steplace
