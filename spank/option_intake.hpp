#pragma once

#include <set>
#include <string>

#include "common/core/request/options.hpp"
#include "spank/spank.hpp"

namespace steplace {

/// The variable in which sbatch and salloc leave an option for srun.
std::string job_variable(std::string option);

void register_options(spank_t spank, spank_opt_cb_f callback);

/// In sbatch and salloc: a job that is submitted from inside another does not get that one's defaults.
void forget_enclosing_jobs_defaults();

/// Gathers our options from their sources. From weakest to strongest: plugstack.conf, sbatch or salloc,
/// the environment variables, and the command line.
class OptionIntake {
 public:
  OptionIntake();

  void set_site_default(const std::string& option);

  /// For Slurm's callback. `value` is null for a bare switch.
  void take(int index, const char* value);

  /// Has Slurm call back once even if the command line has none of our options.
  void force_callback();

  /// In srun, just before the launch: has the nodes called back with `value` for one of our options.
  static void send_to_nodes(const std::string& value);

  /// Ignores the defaults that say where ranks go.
  void drop_placement_defaults();

  [[nodiscard]] GivenOptions given() const;

  /// Forgets the command line, as srun goes on to the next component of a heterogeneous step, and takes the
  /// variables out of the environment so that they do not reach a nested srun.
  void finish_component();

 private:
  GivenOptions site_;
  GivenOptions job_;
  GivenOptions by_variables_;
  GivenOptions typed_;
  /// Options whose first callback, the one for the job's default, has come.
  std::set<std::string> defaulted_;
  bool forced_ = false;
};

OptionIntake& option_intake();

}  // namespace steplace
