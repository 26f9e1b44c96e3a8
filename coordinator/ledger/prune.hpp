#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "common/base/clock.hpp"

namespace steplace {

/// An ended job's ledger, and what it takes up.
struct EndedLedger {
  /// Of its folder, on the shelf.
  std::string name;
  /// When its journal last changed.
  Micros modified = 0;
  std::int64_t files = 0;
  std::int64_t bytes = 0;
};

/// Of ledgers listed newest first, how many are within `keep_days` and the caps. The newest always is.
std::size_t count_to_keep(const std::vector<EndedLedger>& ended, int keep_days, Micros time);

using LiveJobs = std::function<std::set<std::uint32_t>()>;

/// Removes surplus ledgers, but none of a live job. After `budget` it stops and returns false; the next call
/// goes on from there.
bool prune_within(Micros budget, const std::string& state_dir, int keep_days, const LiveJobs& live_jobs);

/// Prunes the calling user's shelf for a moment, if that is due. A failure only postpones it.
void prune(const std::string& state_dir, int keep_days);

}  // namespace steplace
