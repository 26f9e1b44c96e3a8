#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "common/slurm/creation_mark.hpp"
#include "spank/srun/command_line.hpp"
#include "spank/srun/launch_plan.hpp"
#include "spank/srun/restart.hpp"
#include "spank/srun/step_watch.hpp"
#include "spank/srun/waiter.hpp"

namespace steplace {

/// What a step that may be launched takes to its nodes.
struct Clearance {
  TaskSetup setup;
  SharingClaim claim;
  std::vector<std::string> map_lines;
};

/// srun is to execute itself anew.
struct StartOver {
  /// Nothing if the user has been told.
  std::optional<std::string> cause;
  /// See `Demand::forced`.
  bool forces = false;
};

/// A step's dealings with the queue of one job. Each component of a heterogeneous job is a job with a queue
/// of its own, so a step that spans several has a `StepComponent` for each.
///
/// A step without our options looks for a queue before it is created, before it is launched, and at exit.
/// Until there is one, it writes nothing and asks nothing.
class StepComponent {
 public:
  StepComponent(const Settings& settings, const Restart& restart, Options options, Component component);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Component& component() const { return component_; }
  [[nodiscard]] bool is_steered() const;
  /// For a later component in the same job.
  void add_options(const Options& more);

  /// Waits for the step's turn, and sets srun's options from the grant.
  void queue_up(std::uint32_t job, const InheritedNodeCount& inherited, const Patience& patience);

  /// The last check before any task starts, once Slurm has created the step. Nothing if the job has no queue.
  std::variant<std::monostate, Clearance, StartOver> check_launch(std::uint32_t job, int id, int tasks,
                                                                  const Patience& patience);

  /// Takes the step back before it is launched. False if Slurm keeps it all the same.
  bool give_way(int id, const Patience& patience);

  /// `leave` has what srun as a whole knows.
  std::optional<StartOver> leave(request::Leave leave, const Patience& patience);

 private:
  using Coordinator = std::unique_ptr<CoordinatorClient>;

  /// The job has no queue, as far as this srun has seen.
  struct Unqueued {
    std::optional<CreationMark> mark;
    /// When the last look into the state folder began, by the steady clock.
    std::optional<Micros> last_look;
    /// Once the folder, or the coordinator that it names, has not answered.
    bool skips_folder;
  };
  /// It waits, has been refused, or is about to start over.
  struct Queued {
    Coordinator coordinator;
  };
  /// srun is having it created.
  struct Granted {
    Coordinator coordinator;
    StepSubmission submission;
    Turn turn;
    /// Nothing if Slurm picks the nodes.
    std::optional<LaunchPlan> plan;
    std::unique_ptr<StepWatch> watch;
  };
  struct Launched {
    Coordinator coordinator;
    std::unique_ptr<StepWatch> watch;
  };
  /// A plain step whose job's queue has failed it, or a dry run.
  struct Excused {};

  /// Null if the step is plain and the job has no queue. `longest_age` is that of a look which will still do.
  Coordinator find_queue(Unqueued& unqueued, bool may_start, Micros longest_age);
  /// Whatever the state has, with its watch stopped.
  Coordinator take_coordinator();
  [[nodiscard]] StepSubmission submission(const InheritedNodeCount& inherited) const;
  void take_turn(Coordinator coordinator, StepSubmission step, const Patience& patience);
  void watch_creation(Granted& granted) const;
  Clearance clear(const answer::Launch& launch, const std::optional<LaunchPlan>& plan) const;
  void do_without_queue(const answer::Failure& failure);

  const Settings* settings_;
  const Restart* restart_;
  Options options_;
  Component component_;
  std::optional<std::uint32_t> job_;
  /// Once Slurm has created the step.
  int id_ = kUnknown;
  std::variant<Unqueued, Queued, Granted, Launched, Excused> state_ = Unqueued{};
};

}  // namespace steplace
