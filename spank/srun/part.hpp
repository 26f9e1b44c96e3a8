#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/config/settings.hpp"
#include "common/ledger/ledger.hpp"
#include "common/ledger/mark.hpp"
#include "spank/srun/application.hpp"
#include "spank/srun/command_line.hpp"
#include "spank/srun/departure.hpp"
#include "spank/srun/keeper.hpp"
#include "spank/srun/landing.hpp"
#include "spank/srun/lookout.hpp"
#include "spank/srun/pending_watch.hpp"
#include "spank/srun/restart.hpp"
#include "spank/srun/steering.hpp"

namespace steplace {

/// A step's dealings with the ledger of one job. Each component of a heterogeneous job is a job with a ledger
/// of its own, so a step that spans several has a part in each.
///
/// A step without our options looks for a ledger three times: before it is created, before it is launched,
/// and at exit. The srun that starts a ledger creates the file before it lists the live steps. So whichever
/// of the two is later sees the other, and until there is a ledger a plain step writes nothing and asks
/// nothing.
class Part {
 public:
  Part(const Settings& settings, Lookout& lookout, const Restart& restart, Options options,
       Component component);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Component& component() const { return component_; }
  [[nodiscard]] bool is_steered() const { return steering_.has_value(); }
  /// For a later component in the same job.
  void add_options(const Options& more);

  /// Waits for the step's turn, and sets srun's options from the grant.
  void queue_up(std::uint32_t job, const InheritedNodeCount& inherited);

  /// Enters the step that Slurm has created. Nothing if there is no ledger.
  std::optional<Landing> land(std::uint32_t job, int id, int tasks);

  /// Takes the step back before it is launched, as some part of it has landed on a held node. False if
  /// Slurm keeps it all the same.
  bool give_way(int id);

  /// Returns the cause if srun is to start over.
  std::string leave(Departure departure);

 private:
  bool find_ledger(bool may_start);
  void wait_for_grant(const InheritedNodeCount& inherited);
  void watch_creation(const Grant& grant);
  void keep_place();
  std::optional<Landing> enter_created_step(int id, int tasks);
  template <typename Work>
  void sparing_plain_steps(const Work& work);

  const Settings* settings_;
  Lookout* lookout_;
  const Restart* restart_;
  Options options_;
  Component component_;
  std::optional<std::uint32_t> job_;
  /// False once a plain step has had to do without its ledger.
  bool takes_part_ = true;
  bool has_queued_ = false;
  std::string shelf_;
  std::optional<Mark> mark_;
  std::optional<Ledger> ledger_;
  std::optional<Application> application_;
  std::optional<Steering> steering_;
  std::optional<PendingWatch> pending_;
  std::optional<Keeper> keeper_;
};

}  // namespace steplace
