#pragma once

#include <cstdint>
#include <list>
#include <optional>

#include "common/config/settings.hpp"
#include "spank/blank_launch.hpp"
#include "spank/srun/command_line.hpp"
#include "spank/srun/restart.hpp"
#include "spank/srun/step_component.hpp"

namespace steplace {

/// The plugin's part in one run of srun, from its options to its exit.
class Session {
 public:
  explicit Session(Settings settings);

  void see_option();
  /// Once for each component of the step.
  void before_creation();
  void before_launch(std::uint32_t job, int id, int tasks);
  void finish(int exit_status);

 private:
  enum class Stage {
    reading,   ///< srun reads its options, and we wait for the step's turn
    creating,  ///< it is up to srun to create the step
    launching,
  };
  /// What happens as srun exits.
  struct PlannedRestart {
    std::uint32_t job = 0;
    bool forces = false;
  };

  void check_usable(const Options& options, const Component& component) const;
  void add_component(const Options& options, const Component& component);
  void give_way(std::uint32_t job, int id, const StartOver& start_over);
  void hand_to_nodes(const std::vector<Clearance>& clearances, int id) const;
  void leave(int exit_status);

  Settings settings_;
  int pid_;
  Restart restart_;
  InheritedNodeCount inherited_nodes_;
  Patience patience_;
  bool makes_allocation_ = false;
  Stage stage_ = Stage::reading;
  std::optional<PlannedRestart> planned_restart_;
  std::optional<BlankLaunch> blank_launch_;
  /// None for an srun that runs no step of a job.
  std::list<StepComponent> components_;
};

}  // namespace steplace
