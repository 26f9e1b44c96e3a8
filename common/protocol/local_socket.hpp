#pragma once

// A coordinator's Unix socket. Its name is abstract, so it leaves no file behind, and a container that has
// the host's network finds it. Any user can take such a name, so each side checks whose the other is. If the
// job's name is taken, the coordinator listens on that name with a random ending.

#include <cstdint>
#include <optional>
#include <string>

#include "common/base/file.hpp"
#include "common/protocol/channel.hpp"

namespace steplace {

std::string local_name(std::uint32_t job);

/// Nothing unless this host has the job's coordinator. With `searches`, it looks for a random ending even if
/// the name is free.
std::optional<Channel> connect_locally(std::uint32_t job, bool searches = false);

/// Nothing if the name is taken.
std::optional<Descriptor> listen_on(const std::string& name);

/// The socket for a new coordinator. Nothing if another process of this user has one.
std::optional<Descriptor> listen_as_coordinator(std::uint32_t job);

struct Peer {
  /// Nothing if it is in a container that we cannot see into.
  std::optional<int> pid;
};

/// Nothing if the other end is another user's.
std::optional<Peer> own_peer(int socket);

}  // namespace steplace
