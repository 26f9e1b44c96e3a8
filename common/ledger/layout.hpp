#pragma once

// Where ledgers are:  STATE_DIR/CLUSTER/JOB/ for a job id's latest run, and JOB.SUBMITTED-RESTARTS/ for
// earlier ones.

#include <cstdint>
#include <string>
#include <vector>

#include "common/config/settings.hpp"
#include "common/core/placement/allocation.hpp"

namespace steplace {

/// The calling user's ledgers on this cluster.
std::string user_state_dir(const Settings& settings);
/// Where they are unless another user has taken that name. This touches no file.
std::string usual_state_dir(const Settings& settings);
/// From `usual` to `user_state_dir`. With `claims`, no other user can take the place afterwards.
std::string own_state_dir(const Settings& settings, const std::string& usual, bool claims);

std::string ledger_folder(const std::string& state_dir, std::uint32_t job);
std::string retired_folder(const std::string& state_dir, const Allocation& run);

std::string journal_path(const std::string& folder);
std::string address_path(const std::string& folder);
std::string nodes_folder(const std::string& folder);

struct LedgerEntry {
  std::string folder;
  std::uint32_t job = 0;
  bool retired = false;
  /// When its journal last changed, in nanoseconds since the epoch.
  std::int64_t modified = 0;
};

/// The newest first. `job` 0 means all.
std::vector<LedgerEntry> list_ledgers(const std::string& state_dir, std::uint32_t job = 0);

}  // namespace steplace
