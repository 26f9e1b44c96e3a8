#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/core/queue/step.hpp"

namespace steplace {

/// An ended step. It may be from an earlier run of the job, so its map goes by names.
struct PastStep {
  Step step;
  std::string label;
  NamedMap map;
};

/// What the scheduler needs besides the state.
struct Policy {
  bool backfill = true;
  Micros name_wait = 10 * kSecond;
  /// The newest ended step that a link may mean.
  std::function<std::optional<PastStep>(const Allocation&, const Link&)> recall =
      [](const Allocation&, const Link&) { return std::nullopt; };
  /// The ended steps of that name in the order of their ends, at least from the first that failed.
  std::function<std::vector<Step>(const Allocation&, const std::string&)> recall_since_failure =
      [](const Allocation&, const std::string&) { return std::vector<Step>{}; };
};

}  // namespace steplace
