#pragma once

// Reads a ledger's journal. Only the job's coordinator writes it, and nobody takes a lock.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "common/core/queue/policy.hpp"
#include "common/core/queue/state.hpp"

namespace steplace {

/// The header of the journal in `folder`. Nothing if there is no journal, or it has no whole line.
std::optional<Allocation> read_allocation(const std::string& folder);

/// Hands over each event, and returns where the last whole line ends.
std::int64_t replay(const std::string& folder, const Allocation& allocation,
                    const std::function<void(const Entry&)>& take);

/// The steps that have not ended, and the nodes. It is quicker than `replay`, but leaves out the queue's
/// counts.
std::optional<State> read_live_steps(const std::string& folder);

/// Hands over the ended steps, in the order in which they ended.
void for_each_ended_step(const std::string& folder, const Allocation& allocation,
                         const std::function<void(Step&&)>& take);

/// The newest step that a `like:` link means, in `job`'s ledgers or only in those of its earlier runs.
std::optional<PastStep> find_in_ledgers(const std::string& state_dir, std::uint32_t job, const Link& link,
                                        bool retired_only);

}  // namespace steplace
