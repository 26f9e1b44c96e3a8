#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace steplace {

/// In the tasks of a job that uses our options. The name starts with SLURM_ so that it survives
/// --export=NONE.
inline constexpr const char* kAddressVariable = "SLURM_STEPLACE_COORDINATOR";

/// How other hosts reach a coordinator. Only the job's owner may learn it.
struct Address {
  std::uint32_t job = 0;
  std::string host;
  int port = 0;
  /// A client's first line, and the coordinator's. So neither takes a stranger for the other. Each
  /// coordinator has its own, so a stranger who has taken a dead one's port learns nothing of use.
  std::string greeting;
  std::string reply;

  bool operator==(const Address&) const = default;
};

std::string encode(const Address& address);
/// Nothing unless `text` is a sound address for `job`.
std::optional<Address> parse_address(std::string_view text, std::uint32_t job);

}  // namespace steplace
