#include "common/protocol/local_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <set>

#include "common/base/process.hpp"
#include "common/base/random.hpp"
#include "common/base/text.hpp"
#include "common/slurm/site.hpp"

namespace steplace {
namespace {

/// A coordinator that is starting may have a full backlog for a moment. A stranger may keep one full for
/// good.
constexpr Micros kLongestBacklogWait = 250 * kMillisecond;

/// Calls `bind` or `connect` on a new socket. It is closed if that fails, and errno says why.
Descriptor open_socket(const std::string& name, int (*call)(int, const sockaddr*, socklen_t),
                       Micros patience = 1) {
  sockaddr_un address{AF_UNIX, {}};
  const auto size =
      offsetof(sockaddr_un, sun_path) + 1 + name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  timeval limit{patience / kSecond, patience % kSecond};
  setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  if (TEMP_FAILURE_RETRY(call(socket.get(), reinterpret_cast<const sockaddr*>(&address), size)) != 0)
    return Descriptor();
  limit = {};
  setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  return socket;
}

std::optional<Channel> connect_to_own(const std::string& name, Micros patience = 1) {
  Descriptor socket = open_socket(name, connect, patience);
  const auto peer = socket ? own_peer(socket.get()) : std::nullopt;
  if (!peer) return std::nullopt;
  return Channel(std::move(socket), peer->pid, true);
}

/// The names in use that start with `head`.
std::set<std::string> names_like(const std::string& head) {
  std::set<std::string> names;
  const std::string table = read_file("/proc/net/unix").value_or("");
  for (const auto line : whole_lines(table)) {
    const auto at = line.find(" @" + head);
    if (at != std::string_view::npos) names.emplace(line.substr(at + 2));
  }
  return names;
}

}  // namespace

std::string local_name(std::uint32_t job) {
  const auto place = std::hash<std::string>()(formatted("{} {}", site::cluster_name(), this_host()));
  return formatted("steplace/{:x}/{}/", place, job);
}

std::optional<Peer> own_peer(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid())
    return std::nullopt;
  return Peer{peer.pid > 0 ? std::optional(peer.pid) : std::nullopt};
}

std::optional<Channel> connect_locally(std::uint32_t job, bool searches) {
  const std::string name = local_name(job);
  if (auto channel = connect_to_own(name)) return channel;
  if (!searches && open_socket(name, bind)) return std::nullopt;
  for (const auto& other : names_like(name)) {
    if (auto channel = connect_to_own(other)) return channel;
  }
  return connect_to_own(name, kLongestBacklogWait);
}

std::optional<Descriptor> listen_on(const std::string& name) {
  Descriptor socket = open_socket(name, bind);
  if (!socket || listen(socket.get(), INT32_MAX) != 0) return std::nullopt;
  return socket;
}

// Each listens before it searches, so of two that try at once, one at least sees the other.
std::optional<Descriptor> listen_as_coordinator(std::uint32_t job) {
  std::string name = local_name(job);
  auto socket = listen_on(name);
  if (!socket) socket = listen_on(name += random_word());
  if (!socket) fail("cannot open a socket for the job's coordinator: {}", errno_text());
  for (const auto& other : names_like(local_name(job))) {
    if (other != name && connect_to_own(other, other == local_name(job) ? kLongestBacklogWait : 1))
      return std::nullopt;
  }
  return socket;
}

}  // namespace steplace
