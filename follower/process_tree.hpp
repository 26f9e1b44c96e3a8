#pragma once

#include <sched.h>

#include <array>
#include <vector>

#include "common/base/file.hpp"
#include "common/binding/proc_files.hpp"

namespace steplace {

/// The processes of one step. While nothing changes, keeping up with them costs a system call a thread.
class ProcessTree {
 public:
  /// `head` is the step's slurmstepd, or `steplace run`.
  explicit ProcessTree(int head);

  /// Whether a process or thread has come, has gone, or has other CPUs since `refresh`.
  bool has_changed();

  /// Reads the processes anew, `head` among them.
  const ProcessTable& refresh();

  /// The threads of all but `head` and the caller.
  [[nodiscard]] const std::vector<Thread>& threads() const { return threads_; }

  /// Empty if the parent of `pid` is not of the family.
  [[nodiscard]] std::string name_of_parent(int pid) const;

 private:
  /// The kernel's largest NR_CPUS.
  using KernelMask = std::array<unsigned long, 8192 / (8 * sizeof(unsigned long))>;

  [[nodiscard]] std::size_t hash_masks() const;
  bool take_in_newcomers();
  bool take_in(int id);

  ProcFiles proc_;
  int head_;
  File load_;
  /// The kernel's latest pid at the last look, and at the one before.
  int latest_ = 0;
  int latest_before_ = 0;
  ProcessTable processes_;
  std::vector<Thread> threads_;
  std::size_t masks_ = 0;
};

}  // namespace steplace
