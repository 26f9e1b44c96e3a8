#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/config/settings.hpp"
#include "common/core/queue/ended_steps.hpp"
#include "common/core/queue/state.hpp"

namespace steplace {

/// A job's live state, and the scheduler that runs after each change to it. It has no sockets and no files.
class JobQueue {
 public:
  using Change = std::function<void(Changes&)>;
  using Listener = std::function<void(const std::vector<Entry>&)>;

  /// The clock does not go back behind `latest_time`, which is from another host's.
  JobQueue(State state, EndedSteps ended, const Settings& settings, Micros latest_time, Listener listener);
  JobQueue(const JobQueue&) = delete;
  JobQueue& operator=(const JobQueue&) = delete;
  ~JobQueue() = default;

  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] const EndedSteps& ended() const { return ended_; }
  [[nodiscard]] const Policy& policy() const { return policy_; }
  /// The job's only clock.
  [[nodiscard]] Micros time() const { return clock_offset_ + steady_now(); }
  [[nodiscard]] Micros last_update() const { return last_update_; }

  /// Makes `change`, runs the scheduler, tells the listener, and returns the same events.
  std::vector<Entry> update(const Change& change);

  /// Until this is called, the scheduler does not run.
  void start_granting();

  /// It is recorded with the next event.
  void lose_nodes(const std::vector<std::string>& names);

  /// What `like:NAME` means if no step of this run has that name.
  void remember_earlier_run(const std::string& name, PastStep step) { earlier_runs_[name] = std::move(step); }

 private:
  State state_;
  EndedSteps ended_;
  std::map<std::string, PastStep> earlier_runs_;
  Policy policy_;
  Micros clock_offset_;
  Micros last_update_ = 0;
  Listener listener_;
  bool is_granting_ = false;
  std::vector<std::string> unrecorded_losses_;
};

}  // namespace steplace
