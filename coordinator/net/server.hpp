#pragma once

#include <functional>
#include <memory>

#include "common/protocol/address.hpp"
#include "coordinator/net/client.hpp"
#include "coordinator/net/event_loop.hpp"

namespace steplace {

/// Listens on the job's Unix socket and on a TCP port, and lets in only the job's owner.
class Server {
 public:
  /// Called when a client has connected, has a new request in its inbox, or has gone.
  using Listener = std::function<void(const ClientPtr&)>;

  Server(EventLoop& loop, std::uint32_t job, Descriptor local_socket, Listener listener);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  /// Opens the port, within SrunPortRange. The address lacks its host.
  Address open_port();
  /// Lets another coordinator start. Clients stay connected.
  void stop_listening();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

/// The address by which the controller sees this host, as the nodes do for srun; else this host's name. It
/// may wait for a name server.
std::string reachable_host();

}  // namespace steplace
