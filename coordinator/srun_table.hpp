#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "common/core/queue/step.hpp"
#include "coordinator/net/client.hpp"

namespace steplace {

/// Silence is counted in ticks, so a coordinator that was stopped itself blames no srun for that time.
inline constexpr Micros kTick = 300 * kMillisecond;

/// Which srun speaks for each step, and whether it still can.
class SrunTable {
 public:
  enum class Presence {
    here,
    away,     ///< it has no connection, but may be back in a moment
    stopped,  ///< it has not answered, or not come back, for over a second
    gone,
    unknown,  ///< it has never connected, and is out of sight
  };

  void attach(const ClientPtr& client, Ticket ticket);
  /// Its connection has ended, or it is starting over.
  void detach(Client& client);
  /// For a step that has been entered, perhaps by another than its srun.
  void expect(Ticket ticket);
  /// For a step that has ended.
  void forget(Ticket ticket);

  /// Null if it has no connection.
  [[nodiscard]] Client* client_of(Ticket ticket) const;
  /// Asks for a sign of life.
  void poke(Ticket ticket);
  /// After one, or if none is needed any more.
  void excuse(Ticket ticket) { silent_.erase(ticket); }

  void tick();
  [[nodiscard]] Presence presence_of(const Step& step) const;
  /// For a step that has no connection: how long that has been so.
  [[nodiscard]] Micros absence_of(Ticket ticket) const;
  /// The steps that have no connection, or owe an answer.
  [[nodiscard]] std::vector<Ticket> doubtful() const;
  [[nodiscard]] bool has_doubts() const { return !absent_.empty() || !silent_.empty(); }
  /// Whether a tick could change a presence.
  [[nodiscard]] bool is_counting() const;

 private:
  struct Absence {
    Micros since = steady_now();
    int ticks = 0;
    bool has_ended = false;
  };

  std::unordered_map<Ticket, ClientPtr> clients_;
  std::map<Ticket, Absence> absent_;
  /// The ticks since a poke.
  std::map<Ticket, int> silent_;
};

}  // namespace steplace
