#pragma once

// Turns the names in --share-with, --rank0=step:, --placement=like: and --after-step into steps.

#include <optional>
#include <vector>

#include "common/core/queue/policy.hpp"
#include "common/core/queue/state.hpp"
#include "common/core/queue/step_name.hpp"

namespace steplace {

/// Sruns started with & arrive in any order, and xargs starts one only when another has ended. So
/// --after-step gives its namesakes, and the retry of one that has failed, this long to come.
inline constexpr Micros kGatherTime = kSecond;

/// The live steps that `link` names, but for those that wait for `step` themselves.
std::vector<Ticket> awaited_namesakes(const State& state, const Step& step, const Link& link);

/// Resolves what can be resolved, and refuses the steps whose links never will be.
void resolve_links(Changes& changes, const Policy& policy);

/// Whether `link` is to tell `step` where to go, and its target has no nodes yet.
bool awaits_nodes(const Step& step, const Link& link);

/// The first link that keeps `step` out of the running for nodes, if any.
const Link* open_link(const State& state, const Step& step);

/// When `step`'s links may change by the mere passing of time.
std::optional<Micros> next_link_deadline(const Step& step, const Policy& policy, Micros time);

}  // namespace steplace
