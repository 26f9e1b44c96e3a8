#pragma once

#include <random>
#include <string>
#include <vector>

#include "common/protocol/messages.hpp"
#include "coordinator/job_queue.hpp"

namespace steplace {

/// A coordinator's queue, with all nodes held by exclusive steps and more of those waiting. Only the sockets
/// and the disk are missing.
class GeneratedJob {
 public:
  /// One step in five has a width from 2 to `widest`; the others have one node.
  GeneratedJob(int nodes, int waiters, int ended, int widest);

  /// Each returns the seconds from an srun's message to the journal's lines.
  double arrive();
  double release();

  /// Takes up the grants, as their sruns would.
  void start_granted();

  [[nodiscard]] int waiters() const { return waiters_; }

 private:
  StepSubmission next_step(int width);
  void take_note(const std::vector<Entry>& entries);

  std::mt19937 dice_{1};  // NOLINT(bugprone-random-generator-seed): every run has the same job
  int widest_;
  JobQueue queue_;
  std::string lines_;
  std::vector<Ticket> granted_;
  std::vector<Ticket> running_;
  int waiters_ = 0;
  int next_id_ = 0;
  int next_pid_ = 1;
};

/// Nodes of 128 CPUs.
Allocation generated_allocation(int nodes);

}  // namespace steplace
