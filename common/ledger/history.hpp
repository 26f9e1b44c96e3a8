#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/queue/policy.hpp"

namespace steplace {

/// The ended steps of the ledger in `folder`, in the order in which they ended.
std::vector<Step> ended_steps(const std::string& folder);

/// The entry with which step `ticket` ended.
std::optional<Step> ended_step(const std::string& folder, Ticket ticket);

/// The newest ended step that `link` means. `like:` also searches the job's earlier runs, for a step that had
/// nodes.
std::optional<PastStep> recall(const std::string& shelf, std::uint32_t job, const Link& link);

/// For `like:JOB.STEP`. The caller does not hold that job's lock.
std::optional<PastStep> recall_from_other_job(const std::string& shelf, std::uint32_t job, const Link& link);

}  // namespace steplace
