#include "spank/srun/pending_step.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "common/base/file.hpp"
#include "common/base/text.hpp"
#include "common/protocol/channel.hpp"

namespace steplace::srun {
namespace {

int option_of(int socket, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  return getsockopt(socket, SOL_SOCKET, name, &value, &size) == 0 ? value : 0;
}

/// A connection to a coordinator may be younger than the step. See `tune_tcp`.
bool is_ours(int socket) {
  int seconds = 0;
  socklen_t size = sizeof seconds;
  return getsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, &size) == 0 && seconds == kKeepAliveSeconds;
}

std::set<int> tcp_sockets() {
  std::set<int> sockets;
  for (const auto& name : list_folder("/proc/self/fd")) {
    const int descriptor = parse_int(name).value_or(-1);
    if (option_of(descriptor, SO_PROTOCOL) == IPPROTO_TCP) sockets.insert(descriptor);
  }
  return sockets;
}

}  // namespace

PendingStep::PendingStep() : older_sockets_(tcp_sockets()) {}

std::optional<int> PendingStep::port() const {
  auto sockets = tcp_sockets();
  std::erase_if(sockets, [&](int socket) { return older_sockets_.contains(socket); });
  std::erase_if(sockets, is_ours);
  // With a second one, srun is talking to the controller.
  if (sockets.size() != 1 || option_of(*sockets.begin(), SO_ACCEPTCONN) == 0) return std::nullopt;
  return *sockets.begin();
}

void PendingStep::wake() const {
  const auto listener = port();
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  if (!listener || getsockname(*listener, address, &size) != 0) return;
  // It listens on the wildcard address, which as a destination means this host.
  const Descriptor caller(socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // NOLINTNEXTLINE(bugprone-unused-return-value): if it fails, the next call tries again
  connect(caller.get(), address, size);
}

}  // namespace steplace::srun
