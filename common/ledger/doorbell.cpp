#include "common/ledger/doorbell.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

namespace steplace {
namespace {

/// An abstract name starts after a zero byte.
constexpr socklen_t kNameOffset = offsetof(sockaddr_un, sun_path) + 1;

}  // namespace

Doorbell::Doorbell() : socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_un address{AF_UNIX, {}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  // Bound without a name, the socket gets a free one from the kernel, which nobody can take first.
  if (bind(descriptor(), generic, sizeof(sa_family_t)) == 0 &&
      getsockname(descriptor(), generic, &size) == 0) {
    name_.assign(&address.sun_path[1], size - kNameOffset);
  }
}

void Doorbell::ring(const std::string& other) const {
  sockaddr_un address{AF_UNIX, {}};
  const auto size = static_cast<socklen_t>(other.copy(&address.sun_path[1], sizeof address.sun_path - 1));
  sendto(descriptor(), "", 1, MSG_NOSIGNAL, reinterpret_cast<sockaddr*>(&address), kNameOffset + size);
}

void Doorbell::silence() const {
  char ring = 0;
  // Any user can ring, without end.
  for (int left = 1024; left > 0 && recv(descriptor(), &ring, 1, 0) >= 0; --left) {
  }
}

}  // namespace steplace
