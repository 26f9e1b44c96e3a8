#include "common/core/queue/ended_steps.hpp"

#include <ranges>

#include "common/core/queue/step_name.hpp"

namespace steplace {

Step EndedSteps::Record::step() const {
  return {ticket,
          {.name = *name, .command = *command},
          {.phase = Phase::ended,
           .id = id,
           .arrived = arrived,
           .ended = ended,
           .exit_status = exit_status,
           .refusal = *refusal}};
}

void EndedSteps::add(const Step& step) {
  const Progress& progress = step.progress;
  const auto kept = [&](const std::string& text) { return &*texts_.insert(text).first; };
  records_.push_back({step.ticket, progress.id, progress.exit_status, progress.arrived, progress.ended,
                      kept(step.request.name), kept(step.request.command), kept(progress.refusal),
                      &*maps_.insert(progress.map).first});
  const Record& record = records_.back();
  if (record.id != kUnknown) by_id_[record.id] = &record;
  by_name_[*record.name].push_back(&record);
}

std::optional<PastStep> EndedSteps::newest(const Allocation& allocation, const Link& link) const {
  const auto as_past = [&](const Record& record) {
    return PastStep{record.step(), label_of(record.step(), allocation.job),
                    with_names(*record.map, allocation)};
  };
  if (const auto id = parse_step_id(link.name, allocation.job)) {
    return has_id(*id) ? std::optional(as_past(*by_id_.at(*id))) : std::nullopt;
  }
  const auto named = by_name_.find(step_name_in(link.name));
  if (named == by_name_.end()) return std::nullopt;
  for (const auto& record : std::views::reverse(named->second)) {
    if (may_mean(link, record->step(), allocation.job)) return as_past(*record);
  }
  return std::nullopt;
}

std::vector<Step> EndedSteps::since_failure(const std::string& name) const {
  std::vector<Step> steps;
  const auto named = by_name_.find(name);
  if (named == by_name_.end()) return steps;
  for (const Record* record : named->second) {
    if (!steps.empty() || record->exit_status != 0) steps.push_back(record->step());
  }
  return steps;
}

}  // namespace steplace
