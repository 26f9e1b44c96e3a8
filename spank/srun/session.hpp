#pragma once

#include <cstdint>
#include <optional>

#include "common/config/settings.hpp"
#include "common/ledger/ledger.hpp"
#include "common/ledger/mark.hpp"
#include "spank/srun/application.hpp"
#include "spank/srun/command_line.hpp"
#include "spank/srun/lookout.hpp"
#include "spank/srun/pending_notice.hpp"
#include "spank/srun/restart.hpp"
#include "spank/srun/steering.hpp"

namespace steplace {

/// The plugin's part in one run of srun, from its options to its exit.
///
/// A step without our options looks for a ledger three times: before it is created, before it is launched,
/// and at exit. The srun that starts a ledger creates the file before it lists the live steps. So whichever
/// of the two is later sees the other, and until there is a ledger a plain step writes nothing and asks
/// nothing.
class Session {
 public:
  explicit Session(Settings settings);

  void see_option();
  /// Once for each component of the step.
  void before_creation();
  void before_launch(std::uint32_t job, int id);
  void finish(int exit_status);

 private:
  void read_options();
  void check_usable() const;
  bool find_ledger(bool may_start);
  void queue_up();
  void land_step(int id);
  template <typename Work>
  void sparing_plain_steps(const Work& work);

  Settings settings_;
  int pid_;
  Restart restart_;
  Lookout lookout_;
  InheritedNodeCount inherited_nodes_;
  Options options_;
  int components_ = 0;
  /// False for an srun that runs no step of a job, or that has had to do without its ledger.
  bool takes_part_ = false;
  bool makes_allocation_ = false;
  std::optional<std::uint32_t> job_;
  std::optional<Mark> mark_;
  std::optional<Ledger> ledger_;
  std::optional<Application> application_;
  std::optional<Steering> steering_;
  std::optional<PendingNotice> notice_;
  std::string shelf_;
};

}  // namespace steplace
