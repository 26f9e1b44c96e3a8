#pragma once

// The last check before any task starts.

#include <optional>
#include <utility>

#include "common/core/queue/state.hpp"
#include "common/protocol/messages.hpp"

namespace steplace {

/// False once the job has grown.
bool has_all_nodes(const State& state, const request::Created& created);

/// Enters the step that Slurm has created, and returns its ticket. It has started unless there is a conflict.
std::pair<Ticket, std::optional<answer::Conflict>> check_launch(Changes& changes,
                                                                const request::Created& created);

/// What the nodes of a step that has started are to know from the queue.
answer::Launch launch_of(const State& state, const Step& step, bool with_map);

}  // namespace steplace
