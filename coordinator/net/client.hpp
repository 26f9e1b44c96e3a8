#pragma once

#include <list>
#include <memory>
#include <optional>

#include "common/protocol/messages.hpp"

namespace steplace {

/// An srun or a command that is connected, and has shown that it is the job's owner's.
class Client {
 public:
  Client() = default;
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  virtual ~Client() = default;

  /// It never blocks.
  virtual void send(const FromCoordinator& message) = 0;

  enum class Connection {
    open,
    closed,  ///< by the client, so it has ended
    broken,  ///< by the network, so it may come back
  };
  Connection connection = Connection::open;
  /// If it is on this host, and in sight.
  std::optional<int> pid;

  /// The requests that have not been looked at, as an earlier one is being worked on or the queue is not
  /// ready.
  std::list<ToCoordinator> inbox;
  bool is_busy = false;
  /// Whether the controller has confirmed since it connected that ours is the job's current run.
  bool has_current_run = false;
  Ticket ticket = kNobody;
};

using ClientPtr = std::shared_ptr<Client>;

}  // namespace steplace
