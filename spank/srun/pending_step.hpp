#pragma once

// An srun whose step the controller has put off sleeps until something connects to the port that it has
// opened for the step, or else for about two minutes. The controller does that when another step completes,
// but not when a suspended job resumes or a failed node takes a step with it.

#include <optional>
#include <set>

namespace steplace::srun {

class PendingStep {
 public:
  /// Before srun asks for the step.
  PendingStep();

  /// From another thread: whether srun has been put off, and sleeps on the step's port.
  [[nodiscard]] bool is_asleep() const { return port().has_value(); }
  /// If it does, it asks again.
  void wake() const;

 private:
  [[nodiscard]] std::optional<int> port() const;

  std::set<int> older_sockets_;
};

}  // namespace steplace::srun
