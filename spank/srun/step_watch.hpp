#pragma once

#include <pthread.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "spank/srun/coordinator_client.hpp"
#include "spank/srun/pending_step.hpp"

namespace steplace {

/// The one thread that looks after a step while srun itself is at work. It answers the coordinator, and finds
/// another if that ends. Nothing else may use the client until it has been stopped.
class StepWatch {
 public:
  /// For a step that Slurm may hold back. While no step is in the way, srun is made to ask again now and
  /// then, as the step keeps its nodes from others.
  struct Creation {
    std::string name;
    /// None if Slurm is to pick them.
    std::vector<std::string> nodes;
    Micros first_look = 0;
    /// Whether it says why the step waits.
    bool speaks = false;
    /// Whether the step is called off once Slurm has twice refused it for resources that no step is using.
    bool may_be_called_off = false;
    srun::PendingStep pending;
  };

  /// On srun's own thread.
  StepWatch(CoordinatorClient& coordinator, std::optional<Creation> creation);
  StepWatch(const StepWatch&) = delete;
  StepWatch& operator=(const StepWatch&) = delete;
  ~StepWatch() { stop(); }

  void stop();
  /// Whether srun has been told to give up the step, so that it starts over with --overlap.
  [[nodiscard]] bool has_called_off() const { return has_called_off_; }

 private:
  void watch();
  /// Returns the pause before the next look.
  Micros look_at_pending_step(Micros pause);
  void call_off();

  CoordinatorClient* coordinator_;
  std::optional<Creation> creation_;
  /// How many looks in a row have found the step refused without cause.
  int groundless_refusals_ = 0;
  std::atomic<bool> has_called_off_ = false;
  /// srun's stderr, while that is muted.
  Descriptor errors_;
  pthread_t sruns_thread_ = pthread_self();
  Descriptor stop_;
  /// Set by whichever comes first: the thread as it starts to work, or `stop`.
  std::shared_ptr<std::atomic_flag> is_decided_ = std::make_shared<std::atomic_flag>();
  std::thread thread_;
};

}  // namespace steplace
