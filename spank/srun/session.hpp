#pragma once

#include <cstdint>
#include <list>
#include <optional>

#include "common/config/settings.hpp"
#include "spank/blank_launch.hpp"
#include "spank/srun/command_line.hpp"
#include "spank/srun/lookout.hpp"
#include "spank/srun/part.hpp"
#include "spank/srun/restart.hpp"
#include "spank/srun/stall_response.hpp"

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
  void check_usable(const Options& options, const Component& component) const;
  void add_part(const Options& options, const Component& component);
  void give_way(std::uint32_t job, int id, const std::string& cause);

  Settings settings_;
  int pid_;
  Restart restart_;
  Lookout lookout_;
  InheritedNodeCount inherited_nodes_;
  StallResponse stall_response_;
  bool makes_allocation_ = false;
  /// Whether it is up to srun to create the step.
  bool is_being_created_ = false;
  bool is_launching_ = false;
  std::optional<BlankLaunch> blank_launch_;
  /// The job in which the step starts over after that.
  std::uint32_t blank_job_ = 0;
  /// None for an srun that runs no step of a job.
  std::list<Part> parts_;
};

}  // namespace steplace
