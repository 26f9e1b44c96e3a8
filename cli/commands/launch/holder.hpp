#pragma once

#include <map>
#include <optional>
#include <string>

#include "cli/command.hpp"
#include "cli/process/piped_program.hpp"
#include "common/binding/id_set.hpp"
#include "common/core/placement/rank_map.hpp"

namespace steplace {

/// What a holder has got.
struct Holding {
  /// "42.3".
  std::string step;
  NamedMap map;
  /// See `kFollowMarker`.
  std::string way_to_follow;
  /// Slurm's indexes, by node.
  std::map<std::string, IdSet> gpus;
};

/// A real step whose tasks only wait. So `steplace run` has all of srun's options, its place in the queue and
/// the gate's protection, and Slurm shows who has the nodes.
class Holder {
 public:
  Holder(const Words& command, const Words& srun_options);

  /// Passes on what srun says, until there is news or `other` is readable. False once srun has ended.
  bool attend(int other, Micros longest = -1);

  /// Nothing until all of its tasks run.
  [[nodiscard]] const std::optional<Holding>& holding() const { return holding_; }

  void signal(int number) const;

  /// Ends the step with `status`, which --after-step=ok: goes by. Returns srun's own.
  int release(int status);

 private:
  void take(const std::string& line);

  PipedProgram srun_;
  std::map<int, std::string> nodes_;
  std::map<std::string, IdSet> gpus_;
  std::optional<Holding> holding_;
};

/// For what srun prints on stderr. It adds the way out if srun does not have our options.
void pass_on_srun_errors(const std::vector<std::string>& lines);

}  // namespace steplace
