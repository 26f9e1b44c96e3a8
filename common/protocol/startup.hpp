#pragma once

// What srun tells a coordinator that it starts.

#include <cstdint>
#include <optional>
#include <string>

#include "common/config/settings.hpp"

namespace steplace {

inline constexpr const char* kCoordinatorProgram = "steplace-coordinator";
/// The Unix socket, which listens already, so that the job's other sruns start no second coordinator.
inline constexpr int kListeningDescriptor = 3;

struct Startup {
  std::uint32_t job = 0;
  Settings settings;
  /// False for a plain step, which has only found traces of a queue.
  bool wants_queue = false;
  /// Whether srun has just lost another coordinator.
  bool is_recovery = false;
  /// Where salloc, or an srun that has made the job, runs. The controller may know that host by another name.
  std::optional<std::string> submit_host;
};

/// The program's one argument.
std::string encode(const Startup& startup);
Startup decode_startup(const std::string& text);

}  // namespace steplace
