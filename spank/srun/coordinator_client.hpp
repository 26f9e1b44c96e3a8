#pragma once

#include <optional>
#include <variant>

#include "common/protocol/channel.hpp"
#include "common/protocol/startup.hpp"
#include "spank/srun/stall.hpp"

namespace steplace {

/// An srun's connection to its job's coordinator. If that is lost, it finds or starts another, and tells it
/// where the step stands. One thread at a time uses it.
class CoordinatorClient {
 public:
  CoordinatorClient(Startup startup, std::optional<Channel> channel)
      : startup_(std::move(startup)), channel_(std::move(channel)) {}

  /// What a new coordinator has to hear first.
  void set_standing(ToCoordinator message) { standing_ = std::move(message); }

  /// The answer; a `Failure` if no coordinator can be had.
  FromCoordinator ask(const ToCoordinator& request, const Patience& patience);
  /// The same for a thread that nobody waits for. Nothing once `stop` can be read.
  std::optional<FromCoordinator> ask_in_background(const std::optional<ToCoordinator>& request, int stop);

  /// What comes unasked. After `Silence::closed`, the next request connects anew.
  std::variant<FromCoordinator, Silence> listen(Micros longest, const Interruption& interruption);
  void show_life() const;
  [[nodiscard]] bool is_connected() const { return channel_.has_value(); }

 private:
  /// With a `stall`, the user waits. Otherwise `stop` ends the wait.
  struct Wait {
    Stall* stall;
    int stop = -1;
  };

  std::optional<FromCoordinator> converse(const std::optional<ToCoordinator>& request, const Wait& wait);
  std::variant<FromCoordinator, Silence> exchange(const ToCoordinator& request, const Wait& wait);
  void connect();
  void disconnect();

  Startup startup_;
  std::optional<Channel> channel_;
  std::optional<ToCoordinator> standing_;
  /// The requests whose answers have yet to be read. All but the last have been given up.
  int open_requests_ = 0;
};

}  // namespace steplace
