#include "coordinator/job_queue.hpp"

#include "common/core/queue/scheduler.hpp"

namespace steplace {

JobQueue::JobQueue(State state, EndedSteps ended, const Settings& settings, Micros latest_time,
                   Listener listener)
    : state_(std::move(state)),
      ended_(std::move(ended)),
      clock_offset_(std::max(now(), latest_time) - steady_now()),
      listener_(std::move(listener)) {
  policy_.backfill = settings.backfill;
  policy_.name_wait = settings.name_wait_seconds * kSecond;
  policy_.recall = [this](const Allocation& allocation, const Link& link) {
    auto past = ended_.newest(allocation, link);
    const auto earlier = earlier_runs_.find(link.name);
    if (!past && link.kind == LinkKind::like && earlier != earlier_runs_.end()) past = earlier->second;
    return past;
  };
  policy_.recall_since_failure = [this](const Allocation& /*allocation*/, const std::string& name) {
    return ended_.since_failure(name);
  };
}

std::vector<Entry> JobQueue::update(const Change& change) {
  last_update_ = time();
  Changes changes(state_, last_update_);
  changes.lose_nodes(unrecorded_losses_);
  const auto tell = [&] {
    if (changes.entries().empty()) return;
    unrecorded_losses_.clear();
    for (const auto& [event, step] : changes.entries()) {
      if (event == Event::ended) ended_.add(step);
    }
    listener_(changes.entries());
  };
  try {
    change(changes);
    if (is_granting_) schedule(changes, policy_);
  } catch (...) {
    // What has been noted has happened.
    tell();
    throw;
  }
  tell();
  return std::move(changes).take_entries();
}

void JobQueue::start_granting() {
  is_granting_ = true;
  update([](Changes& /*changes*/) {});
}

void JobQueue::lose_nodes(const std::vector<std::string>& names) {
  state_.allocation.lose(names);
  unrecorded_losses_.insert(unrecorded_losses_.end(), names.begin(), names.end());
}

}  // namespace steplace
