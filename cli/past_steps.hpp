#pragma once

#include <deque>
#include <string>

#include "common/queue/step.hpp"

namespace steplace {

/// The ended steps of the ledger in `folder`, in the order in which they ended. A journal may be many times
/// their size, so it is read a block at a time, and parsed on several cores.
std::deque<Step> read_past_steps(const std::string& folder, const Allocation& allocation);

}  // namespace steplace
