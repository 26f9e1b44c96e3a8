#include "common/ledger/turn.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <bit>
#include <csignal>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/process.hpp"
#include "common/base/stall.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

/// The kernel does not say who has a lock of this kind, but lists it with the holder's open files.
bool has_lock(int pid, ino_t file) {
  const std::string folder = formatted("/proc/{}/fdinfo", pid);
  return any_of(list_folder(folder), [&](const std::string& descriptor) {
    const std::string facts = read_file(folder + "/" + descriptor).value_or("");
    return facts.find(formatted(":{} 0 EOF", file)) != std::string::npos;
  });
}

/// Looks after a lock that another process has.
class Contest {
 public:
  explicit Contest(const File& journal) : journal_(&journal) {}

  bool makes_headway() {
    struct stat status {};
    if (fstat(journal_->descriptor(), &status) != 0) return false;
    const off_t before = std::exchange(size_, status.st_size);
    idle_ticks_ = before == size_ ? idle_ticks_ + 1 : 0;
    permit_ = Descriptor();
    // The holder may be on another host, so the search gets ever rarer.
    if (std::has_single_bit(idle_ticks_) && take_permit()) resume_stopped_holder(status.st_ino);
    return before >= 0 && before != size_;
  }

 private:
  /// Thousands may be waiting, and if all of them searched they would starve a holder that is only slow. The
  /// permit is kept until the next tick.
  bool take_permit() {
    permit_ = Descriptor(open(parent_of(journal_->path()).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    return flock(permit_.get(), LOCK_EX | LOCK_NB) == 0;
  }

  /// It is not stopped again afterwards: whoever stopped it may have resumed it by then, and would not twice.
  static void resume_stopped_holder(ino_t file) {
    for (const auto& name : list_folder("/proc")) {
      const auto pid = parse_int(name);
      if (!pid || !is_own_process(*pid) || life_of({"", *pid}) != Life::stopped) continue;
      if (has_lock(*pid, file)) kill(*pid, SIGCONT);
    }
  }

  const File* journal_;
  Descriptor permit_;
  off_t size_ = -1;
  unsigned idle_ticks_ = 0;
};

}  // namespace

Turn::Turn(const File& journal) {
  {
    Contest contest(journal);
    std::optional<StallWatch> watch;
    lock_.emplace(journal, 0, 0, [&] {
      watch.emplace(Stall::Cause::lock, journal.path(), [&] { return contest.makes_headway(); });
    });
  }
  postponed_.emplace();
}

}  // namespace steplace
