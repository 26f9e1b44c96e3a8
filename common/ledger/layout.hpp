#pragma once

// Where ledgers are:  STATE_DIR/CLUSTER/JOB/ for a job id's latest run, and JOB.SUBMITTED-RESTARTS/ for
// earlier ones.

#include <cstdint>
#include <string>
#include <vector>

#include "common/config/settings.hpp"
#include "common/placement/allocation.hpp"

namespace steplace {

/// The calling user's ledgers on this cluster.
std::string shelf_of(const Settings& settings);
/// Where they are unless another user has taken that name. This touches no file.
std::string usual_shelf(const Settings& settings);
/// From `usual` to `shelf_of`. With `claims`, no other user can take the place afterwards.
std::string own_shelf(const Settings& settings, const std::string& usual, bool claims);

std::string ledger_folder(const std::string& shelf, std::uint32_t job);
std::string retired_folder(const std::string& shelf, const Allocation& run);

std::string journal_path(const std::string& folder);
std::string snapshot_path(const std::string& folder);
std::string roll_path(const std::string& folder);
std::string nodes_folder(const std::string& folder);

struct ShelvedLedger {
  std::string folder;
  std::uint32_t job = 0;
  bool retired = false;
  /// When its journal last changed, in nanoseconds since the epoch.
  std::int64_t modified = 0;
};

/// The newest first. `job` 0 means all.
std::vector<ShelvedLedger> list_ledgers(const std::string& shelf, std::uint32_t job = 0);

}  // namespace steplace
