#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "common/queue/policy.hpp"

namespace steplace {

/// Hands over the ended steps of the ledger in `folder`, in the order in which they ended.
void for_each_ended_step(const std::string& folder, const Allocation& allocation,
                         const std::function<void(Step&&)>& take);

/// The entry with which step `ticket` ended.
std::optional<Step> ended_step(const std::string& folder, const Allocation& allocation, Ticket ticket);

/// See `Policy::recall_since_failure`.
std::vector<Step> ended_since_failure(const std::string& folder, const Allocation& allocation,
                                      const std::string& name);

/// The newest ended step that `link` means. `like:` also searches the job's earlier runs, for a step that had
/// nodes.
std::optional<PastStep> recall(const std::string& shelf, const Allocation& allocation, const Link& link);

/// For `like:JOB.STEP`. The caller does not hold that job's lock.
std::optional<PastStep> recall_from_other_job(const std::string& shelf, std::uint32_t job, const Link& link);

}  // namespace steplace
