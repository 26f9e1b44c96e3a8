// Resets a process's TCP connections to a port, as a network that fails would:  break_connections PID PORT
// It prints how many there were.

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

int main(int count, char** words) {
  if (count != 3) return 2;
  constexpr int kMostDescriptors = 1024;
  const long process = syscall(SYS_pidfd_open, std::strtol(words[1], nullptr, 10), 0);
  const long port = std::strtol(words[2], nullptr, 10);
  int broken = 0;
  for (int theirs = 0; theirs < kMostDescriptors; ++theirs) {
    const int socket = static_cast<int>(syscall(SYS_pidfd_getfd, process, theirs, 0));
    if (socket < 0) continue;
    // The port is in the same place in both versions of IP.
    sockaddr_in6 own{};
    socklen_t size = sizeof own;
    const sockaddr nowhere{AF_UNSPEC, {}};
    const bool is_on_port = getsockname(socket, reinterpret_cast<sockaddr*>(&own), &size) == 0 &&
                            own.sin6_family != AF_UNIX && ntohs(own.sin6_port) == port;
    const bool has_peer = is_on_port && getpeername(socket, reinterpret_cast<sockaddr*>(&own), &size) == 0;
    if (has_peer && connect(socket, &nowhere, sizeof nowhere) == 0) ++broken;
    close(socket);
  }
  std::printf("%d\n", broken);
}
