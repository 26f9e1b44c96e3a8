#pragma once

// What a step shows at the gate of each of its nodes. A user can forge it, but only to the harm of their own
// job: the job's id comes from Slurm.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/clock.hpp"

namespace steplace {

inline constexpr const char* kClaimVariable = "SLURM_STEPLACE_PASS";

/// How long the gate waits for a step that may be ending. Slurm drains a node whose step takes a minute to
/// go.
inline constexpr Micros kGateWait = 3 * kSecond;

struct SharingClaim {
  std::uint32_t job = 0;
  int step = 0;
  bool exclusive = false;
  bool shares_with_any = false;
  /// The ids of the steps that it runs inside.
  std::vector<int> ancestors;
  /// The steps that had their ids first, and that the queue lets it share a node with.
  std::vector<int> partners;

  bool operator==(const SharingClaim&) const = default;
};

/// Whether two steps may be on one node only as relatives, or by request. The queue asks this of their
/// requests, and the gate of their claims.
template <typename Step>
bool need_consent_to_share(const Step& one, const Step& other) {
  return (one.exclusive || other.exclusive) && !one.shares_with_any && !other.shares_with_any;
}

/// One of a node's steps, all of the newcomer's job, that may not share it with the newcomer.
std::optional<SharingClaim> find_rival(SharingClaim newcomer, const std::vector<SharingClaim>& tenants);

/// "42.3:x:1,2:;". The passes of a heterogeneous step's components follow each other.
std::string encode_claim(const SharingClaim& claim);

/// Nothing if `text` has no sound pass for that step. It may have come down from an outer one.
std::optional<SharingClaim> find_claim(std::string_view text, std::uint32_t job, int step);

}  // namespace steplace
