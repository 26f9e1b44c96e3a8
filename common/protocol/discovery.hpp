#pragma once

// How a client finds its job's coordinator: on this host, by a task's environment, or by the file beside the
// ledger. It writes nothing, asks the controller nothing, and outlasts a hung file system.

#include <cstdint>
#include <optional>

#include "common/config/settings.hpp"
#include "common/protocol/channel.hpp"

namespace steplace {

/// A look that has found no address file holds for this long from its start. A new coordinator waits as long
/// between making that file and listing the job's steps. So a plain step that is created in time need not
/// look again: whichever of the two is later sees the other.
inline constexpr Micros kLookLifetime = 20 * kMillisecond;

/// Why there is no connection.
enum class Absence {
  no_queue,
  hung_folder,
  /// The job has had a coordinator, which has ended; or which does not answer.
  ended,
  silent,
};

/// With `in_folder` false, the state folder is not touched.
std::variant<Channel, Absence> find_coordinator(const Settings& settings, std::uint32_t job,
                                                bool in_folder = true, Micros patience = kLongestSilence);

}  // namespace steplace
