#pragma once

#include <map>
#include <random>
#include <string>
#include <vector>

#include "common/base/file.hpp"
#include "common/ledger/ledger.hpp"

namespace steplace {

/// A real ledger on disk, with all nodes held by exclusive steps and more of those waiting. Each step's
/// ticket is locked in the roll, as by its srun. Only Slurm is missing.
class GeneratedJob {
 public:
  /// One step in five has a width from 2 to `widest`; the others have one node.
  GeneratedJob(int nodes, int waiters, int ended, int widest);
  GeneratedJob(const GeneratedJob&) = delete;
  GeneratedJob& operator=(const GeneratedJob&) = delete;
  ~GeneratedJob();

  /// Each of these does what a new srun would, and returns the seconds from opening the ledger to closing it.
  double arrive();
  double release();

  /// Takes up the grants, as their sruns would.
  void start_granted();

  [[nodiscard]] int waiters() const { return waiters_; }

 private:
  Request next_request(const Allocation& allocation);
  void set_lock(Ticket ticket, short type);
  double timed_update(const std::function<void(Ledger&, Changes&)>& change);
  void take_note(const Changes& changes);

  std::string shelf_;
  std::mt19937 dice_{1};  // NOLINT(bugprone-random-generator-seed): every run has the same job
  int widest_;
  /// The kernel would merge the locks of one owner on neighbouring bytes.
  std::map<std::string, std::vector<File>> rolls_;
  std::vector<Ticket> granted_;
  std::vector<Ticket> running_;
  int waiters_ = 0;
  int next_id_ = 0;
  int next_pid_ = 1;
};

/// Nodes of 128 CPUs.
Allocation generated_allocation(int nodes);

}  // namespace steplace
