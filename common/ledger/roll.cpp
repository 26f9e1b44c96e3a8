#include "common/ledger/roll.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "common/base/error.hpp"
#include "common/ledger/layout.hpp"

namespace steplace {
namespace {

constexpr Micros kPatrolPeriod = 400 * kMillisecond;
/// A stamp further ahead than this comes from a host whose clock is wrong.
constexpr Micros kLongestDelay = 2 * kSecond;

}  // namespace

Roll::Roll(const std::string& folder)
    : file_(File::open(roll_path(folder), O_RDWR | O_CREAT)), self_(this_process()) {}

void Roll::sign_in(Ticket ticket) const {
  if (!lock_byte(file_.descriptor(), ticket, F_WRLCK)) fail("cannot lock {}: {}", file_.path(), errno_text());
}

Roll::Presence Roll::presence_of(const Step& step) const {
  const Owner& owner = step.request.owner;
  if (owner.process.is(self_)) return Presence::here;
  if (owner.signed_in && locks_in(file_.descriptor(), step.ticket, 1).empty()) return Presence::gone;
  if (owner.process.host != self_.host) return owner.signed_in ? Presence::here : Presence::unknown;
  if (step.waits() && owner.signed_in) return Presence::here;
  const Life life = life_of(owner.process);
  if (life == Life::stopped) return Presence::stopped;
  // An srun in a container has our host name but not our pids, so its lock counts for more than /proc.
  return life == Life::gone && !owner.signed_in ? Presence::gone : Presence::here;
}

// The file's time of modification says when the next patrol is due.
bool Roll::take_patrol() const {
  struct stat status {};
  if (fstat(file_.descriptor(), &status) != 0) return true;
  const Micros ahead = status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec / 1000 - now();
  if (ahead > 0 && ahead < kLongestDelay) return false;
  postpone_patrol(kPatrolPeriod);
  return true;
}

void Roll::postpone_patrol(Micros delay) const {
  const Micros due = now() + delay;
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {due / kSecond, due % kSecond * 1000}}};
  futimens(file_.descriptor(), times.data());
}

}  // namespace steplace
