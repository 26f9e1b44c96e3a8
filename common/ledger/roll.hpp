#pragma once

#include <string>

#include "common/base/file.hpp"
#include "common/queue/step.hpp"

namespace steplace {

/// Tells which sruns are alive, from any host. Each locks the byte of its ticket, and the lock ends with it.
/// A process keeps one Roll for a ledger, as closing a second would release the first one's lock.
class Roll {
 public:
  explicit Roll(const std::string& folder);

  void sign_in(Ticket ticket) const;

  enum class Presence {
    here,
    stopped,
    gone,
    unknown,  ///< a step that was taken over, whose srun is on another host
  };
  [[nodiscard]] Presence presence_of(const Step& step) const;

  /// True for the one waiter that should make the next patrol, if that is due.
  [[nodiscard]] bool take_patrol() const;
  void postpone_patrol(Micros delay) const;

 private:
  File file_;
  Process self_;
};

}  // namespace steplace
