#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/protocol/messages.hpp"
#include "common/slurm/controller.hpp"
#include "coordinator/job_queue.hpp"
#include "coordinator/net/event_loop.hpp"

namespace steplace {

/// Whether `known` is the ledger for `run`, which has `nodes` now. A job that has grown needs a new one, as
/// the journal's header has the nodes.
bool is_same_job(const Allocation& known, const Allocation& run, const std::vector<std::string>& nodes);
std::vector<std::string> newly_lost(const Allocation& known, const std::vector<std::string>& nodes);

/// Learns when the job has lost a node, has been requeued or has ended, with as few requests as it can.
class JobWatch {
 public:
  enum class Status { same, changed, ended };

  /// `react` hears each answer that nobody else has asked for.
  JobWatch(EventLoop& loop, JobQueue& queue, std::function<void(Status)> react);

  /// Asks the controller, unless that is under way.
  void check(std::function<void(const Attempt<Status>&)> then);
  /// For an answer that the caller has got by itself.
  Status take(const std::optional<controller::Job>& job);

  /// Whether an earlier srun from the same script has had ours confirmed as the job's current run.
  [[nodiscard]] bool knows(const StepSubmission& step) const;
  /// After such a confirmation.
  void remember(const StepSubmission& step);

  /// While sruns are connected, they end with the job and so tell us of it. Otherwise the end of its script
  /// does, and failing that the controller is asked now and then.
  void set_idle(bool is_idle);

 private:
  void ask_later(Micros pause);

  EventLoop* loop_;
  JobQueue* queue_;
  std::function<void(Status)> react_;
  std::vector<std::function<void(const Attempt<Status>&)>> askers_;
  std::set<std::string> known_scripts_;
  bool sees_script_ = false;
  bool is_idle_ = false;
  Micros pause_ = 0;
  Timer timer_;
};

}  // namespace steplace
