#pragma once

#include <functional>
#include <map>
#include <vector>

#include "common/slurm/controller.hpp"
#include "coordinator/job_queue.hpp"
#include "coordinator/net/event_loop.hpp"
#include "coordinator/srun_table.hpp"

namespace steplace {

/// Whether the controller has `step`. With `removes_leaks` it asks the step's nodes too, and removes the step
/// if it was never launched.
bool exists_in_slurm(std::uint32_t job, const Step& step, const std::vector<controller::LiveStep>& live,
                     bool removes_leaks);

/// Deals with the steps whose sruns can no longer speak for them. Only for those does it ask the controller.
class Reconciler {
 public:
  Reconciler(EventLoop& loop, JobQueue& queue, SrunTable& sruns);

  /// After each change to the queue.
  void take_note();

  /// Looks now. `then` is called once the controller has answered or failed, or at once if no step is in
  /// doubt.
  void check(std::function<void()> then);

  /// Slurm may count resources as used that no task has: those of a leaked step, and in 22.05 the cores of
  /// any step that was running when the job lost a node. This removes the leaked steps from `nodes`, or from
  /// all if there are none. `then` hears whether the job runs, with nothing there that a step could rightly
  /// wait for.
  void clear_the_way(const std::vector<std::string>& nodes, const std::function<void(bool)>& then);

 private:
  /// A step that may have outlived its srun, or be gone without its srun saying so.
  struct Suspect {
    Step step;
    SrunTable::Presence srun;
    bool may_be_leaked = false;
    bool exists = true;

    [[nodiscard]] bool is_newly_missed() const {
      return srun == SrunTable::Presence::gone && step.progress.phase != Phase::orphaned;
    }
  };

  /// The steps that Slurm counts on some nodes.
  struct Obstacles {
    /// Those that may have been leaked.
    std::vector<controller::LiveStep> strays;
    bool has_others = false;
  };

  void tick();
  void poke_those_in_the_way();
  /// Ends dead waiters, and takes back grants that nobody claims. Returns the steps that need more than that.
  std::vector<Suspect> find_suspects();
  void investigate(std::vector<Suspect> suspects);
  void pass_verdicts(const std::vector<Suspect>& suspects);
  [[nodiscard]] bool may_be_leaked_stray(const controller::LiveStep& live);
  [[nodiscard]] Obstacles find_obstacles(const std::vector<std::string>& nodes,
                                         const std::vector<controller::LiveStep>& listing);

  EventLoop* loop_;
  JobQueue* queue_;
  SrunTable* sruns_;
  Timer timer_;
  bool is_investigating_ = false;
  /// Those that wait for the next answer.
  std::vector<std::function<void()>> askers_;
  /// By the steady clock.
  Micros last_change_ = steady_now();
  Micros next_poke_of_all_ = 0;
  Micros last_investigation_ = 0;
  Micros last_look_at_nodes_ = steady_now();
  /// When each step that only the controller has was first seen.
  std::map<int, Micros> strays_;
};

}  // namespace steplace
