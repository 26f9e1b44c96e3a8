#pragma once

#include <csignal>
#include <optional>
#include <string>
#include <variant>

#include "common/base/clock.hpp"
#include "common/base/file.hpp"
#include "common/protocol/address.hpp"
#include "common/protocol/messages.hpp"

namespace steplace {

/// A coordinator on another host that says nothing for this long is given up.
inline constexpr Micros kLongestSilence = 5 * kSecond;

/// Why nothing came.
enum class Silence {
  closed,   ///< no coordinator is there, or no longer
  ongoing,  ///< the time is up, or the wait was interrupted
};

/// What else ends a wait.
struct Interruption {
  /// Once it can be read.
  int descriptor = -1;
  /// The signal mask during the wait.
  const sigset_t* mask = nullptr;
};

/// A client's connection to a coordinator. It blocks, so that the plugin needs no event loop.
class Channel {
 public:
  /// `peer` is the coordinator's pid on this host, if we can see it.
  Channel(Descriptor socket, std::optional<int> peer, bool is_local)
      : socket_(std::move(socket)), peer_(peer), is_local_(is_local) {}

  /// Over TCP.
  static std::variant<Channel, Silence> dial(const Address& address, Micros patience = kLongestSilence);

  [[nodiscard]] bool is_local() const { return is_local_; }

  /// A failure shows in the next `receive`.
  void send(const ToCoordinator& message) const { write(encode(message)); }
  std::variant<FromCoordinator, Silence> receive(Micros patience, const Interruption& interruption = {});

  /// All of the job's steps would wait for a coordinator that somebody has stopped.
  void resume_stopped_peer() const;
  /// Whether it is on this host, and at work or waiting for a CPU.
  [[nodiscard]] bool is_peer_at_work() const;

 private:
  void write(std::string_view text) const;
  std::variant<std::string, Silence> read_line(std::size_t longest, Micros patience,
                                               const Interruption& interruption);

  Descriptor socket_;
  std::optional<int> peer_;
  bool is_local_;
  std::string unread_;
};

/// An odd number, by which srun's own sockets are told from ours.
inline constexpr int kKeepAliveSeconds = 29;

/// Has the kernel notice within a minute that the other host is gone, and send small messages at once.
void tune_tcp(int socket);

}  // namespace steplace
