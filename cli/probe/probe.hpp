#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/process/piped_program.hpp"
#include "common/binding/rank.hpp"
#include "common/slurm/controller.hpp"

namespace steplace {

/// What the job has of a node, by Slurm's numbers.
struct JobShare {
  std::string cpu_ids;
  std::string gpus;
};

struct Answers {
  /// By node name.
  std::map<std::string, NodeView> nodes;
  /// In the job's order.
  std::vector<std::string> unanswered;
  /// What srun had to say, if a node did not answer.
  std::string trouble;
};

/// One step on all nodes of a running job, which reads the kernel's view there. It takes no CPUs, memory or
/// GRES, and needs no plugin.
class Probe {
 public:
  /// With `stays`, the one step answers as often as it is asked.
  Probe(const controller::Job& job, bool stays);
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe();

  /// Waits at most `patience`. With `shows_progress`, a long wait is shown on a terminal.
  Answers ask(Micros patience, bool shows_progress);

 private:
  void add_job_share(NodeView& view);

  std::vector<std::string> nodes_;
  PipedProgram srun_;
  PipedProgram scontrol_;
  /// Slurm's numbers of the job's CPUs, by node.
  std::map<std::string, JobShare> shares_;
  int round_ = 0;
  bool has_stragglers_ = true;
  std::string trouble_;
};

}  // namespace steplace
