#pragma once

#include "common/core/queue/state.hpp"

namespace steplace {

/// A step lasts as long as its children. So a child must not wait, even by way of other steps, for what its
/// own ancestors hold. This refuses the newest child of each such circle.
void break_deadlocks(Changes& changes);

}  // namespace steplace
