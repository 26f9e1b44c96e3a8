#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/job/lookup.hpp"
#include "cli/output/rows.hpp"
#include "common/core/queue/node_occupancy.hpp"

namespace steplace {

/// A job as it is now. Looking changes nothing.
struct JobView {
  State state;
  /// By the coordinator's clock, if that has answered.
  Micros time = 0;
  /// False if the job uses none of our options, and the state comes from the controller.
  bool has_queue = false;
  /// Nothing if no ledger is kept.
  std::optional<std::string> folder;
  /// Ended steps that the ledger may not have yet.
  std::vector<Step> just_ended;

  /// Each step once, the ended ones too, in no particular order.
  void for_each_step(const std::function<void(Step&&)>& take) const;

  /// The steps that `name` means, or all if it is empty, in order of arrival. It fails if a name means none.
  [[nodiscard]] std::vector<Step> steps(const std::string& name, bool with_ended) const;
};

JobView view_job(const Target& target);

[[noreturn]] void refuse_step_name(std::uint32_t job, const std::string& name);

}  // namespace steplace
