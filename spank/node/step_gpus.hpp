#pragma once

// The GPUs of a step on this node, for one of its tasks.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/binding/local_records.hpp"
#include "spank/spank.hpp"
#include "spank/task_setup.hpp"

namespace steplace {

/// In slurmstepd, before the tasks start. Later, Slurm's variable has only each task's own.
void note_step_gpus(spank_t spank);

class StepGpus {
 public:
  StepGpus(spank_t spank, const TaskSetup& setup, const LocalRecords& local);

  /// Whether it is up to us to choose them.
  [[nodiscard]] bool are_ours() const { return share_.has_value(); }

  /// False while a step that came first has yet to start, or too few are free. `tasks` are the node's.
  bool try_to_choose(const std::vector<TaskRecord>& tasks, const IdSet& free_cpus);
  /// Between two tries.
  void pause();

  /// The CPUs that are near the task's GPUs.
  [[nodiscard]] IdSet near_cpus() const;

  /// Once the task has its CPUs: sets its variables, and enters its GPUs in `task`.
  void give_to(TaskRecord& task) const;

 private:
  /// Another step's GPUs.
  struct Use {
    IdSet gpus;
    bool is_known = false;
    bool is_alive = false;
  };

  [[nodiscard]] std::map<int, Use> find_uses(const std::vector<TaskRecord>& tasks) const;
  void add_unrecorded(std::map<int, Use>& uses) const;
  [[nodiscard]] IdSet given_by_slurm() const;
  [[nodiscard]] bool may_yet_start(int step);
  [[nodiscard]] Micros waited() const { return steady_now() - began_; }

  spank_t spank_;
  const TaskSetup* setup_;
  const LocalRecords* local_;
  std::optional<GpuShare> share_;
  std::string bind_;
  Devices devices_;
  IdSet chosen_;
  Micros began_ = steady_now();
  Micros pause_ = kMillisecond;
  /// The steps that the controller had when it was last asked.
  std::optional<IdSet> live_steps_;
  Micros next_question_ = 0;
  bool has_said_why_ = false;
};

}  // namespace steplace
