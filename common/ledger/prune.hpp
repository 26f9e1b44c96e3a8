#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/ledger/layout.hpp"

namespace steplace {

/// An ended job's ledger, and what it takes up.
struct Keepsake {
  ShelvedLedger ledger;
  std::int64_t files = 0;
  std::int64_t bytes = 0;
};

/// Of ledgers listed newest first, those past `keep_days` or the caps. The newest is never among them.
std::vector<std::string> surplus_folders(const std::vector<Keepsake>& ended, int keep_days, Micros time);

/// Removes the calling user's surplus ledgers. A live job's are left alone.
void prune(const std::string& shelf, int keep_days);

}  // namespace steplace
