#pragma once

// Which failures among the steps of one name still count for --after-step=ok:.

#include <vector>

#include "common/core/queue/step.hpp"

namespace steplace {

/// The first of `ended` that has failed and has not been run again, by one of `ended` with success or by one
/// of `live`. Null if there is none. `follower` is the step that asks, with `link`.
const Step* open_failure(const std::vector<Step>& ended, const std::vector<const Step*>& live,
                         const Step& follower, const Link& link);

}  // namespace steplace
