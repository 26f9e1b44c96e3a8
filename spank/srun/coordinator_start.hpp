#pragma once

#include <optional>

#include "common/protocol/channel.hpp"
#include "common/protocol/startup.hpp"

namespace steplace {

/// Connects to a coordinator on this host, and starts one unless another srun is doing so. Nothing if that
/// one has got in the way, so that the caller must try again.
std::optional<Channel> start_coordinator(const Startup& startup);

}  // namespace steplace
