#pragma once

// Turns the names in --share-with, --rank0=step:, --placement=like: and --after-step into steps.

#include <cstdint>
#include <optional>
#include <string>

#include "common/queue/policy.hpp"
#include "common/queue/state.hpp"

namespace steplace {

/// Sruns started with & arrive in any order, so --after-step gives its namesakes this long to come.
inline constexpr Micros kGatherTime = kSecond;

/// The id that "3" or "JOB.3" gives; nothing for a name.
std::optional<int> parse_step_id(const std::string& text, std::uint32_t job);
bool is_called(const Step& step, const std::string& text, std::uint32_t job);
/// `like:` can only mean a step that had nodes.
bool may_mean(const Link& link, const Step& ended, std::uint32_t job);

/// Resolves what can be resolved, and refuses the steps whose links never will be.
void resolve_links(Changes& changes, const Policy& policy);

/// Whether `link` is to tell `step` where to go, and its target has no nodes yet.
bool awaits_nodes(const Step& step, const Link& link);

/// The first link that keeps `step` out of the running for nodes, if any.
const Link* open_link(const State& state, const Step& step);

/// When `step`'s links may change by the mere passing of time.
std::optional<Micros> next_link_deadline(const Step& step, const Policy& policy, Micros time);

}  // namespace steplace
