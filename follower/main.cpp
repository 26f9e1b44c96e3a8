// The follower: one process for a step on a node, as the job's user, under --report-bindings or --confine.
// The plugin starts it as a child of the step's slurmstepd.

#include <unistd.h>

#include <cstdio>
#include <thread>

#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/binding/choice.hpp"
#include "common/binding/survey.hpp"
#include "common/core/request/launchers.hpp"
#include "follower/affinity_enforcer.hpp"
#include "follower/process_tree.hpp"
#include "follower/recorder.hpp"

namespace steplace {
namespace {

/// A rank should have its CPUs before it touches its memory, so a launch is watched closely.
constexpr Micros kLaunchPause = 5 * kMillisecond;
constexpr Micros kLaunchTime = 3 * kSecond;
/// An mpirun takes longer than this to start its first rank.
constexpr Micros kPauseWithoutRanks = 125 * kMillisecond;
constexpr Micros kSteadyPause = 600 * kMillisecond;
/// A new process runs another program soon after, and that shows in no pid or mask.
constexpr Micros kSettlingTime = 1500 * kMillisecond;
/// A program that rebinds itself without end must not keep one look going.
constexpr int kMostRounds = 16;

class Follower {
 public:
  explicit Follower(const FollowerSetup& setup)
      : setup_(setup),
        tree_(setup.head != 0 ? setup.head : getppid()),
        recorder_(setup, topology_),
        enforcer_(setup, ids_of(cpus_of_cores(topology_, parse_id_list(setup.step_cores)))) {}

  void follow() {
    for (const int stepd = getppid(); getppid() == stepd;) {
      const Micros time = now();
      if (tree_.has_changed()) changed_ = time;
      if (time - changed_ < kSettlingTime) look();
      last_look_ = time;
      // However much there is to look at, a launch keeps most of the core.
      std::this_thread::sleep_for(
          std::chrono::microseconds(std::min(std::max(pause(time), 4 * (now() - time)), kSteadyPause)));
    }
  }

 private:
  [[nodiscard]] Micros pause(Micros time) const {
    if (ranks_ == 0 && time - launched_ < kLaunchTime) return kLaunchPause;
    return std::clamp((time - launched_) / 2, kLaunchPause, ranks_ == 0 ? kPauseWithoutRanks : kSteadyPause);
  }

  [[nodiscard]] std::vector<Rank> find_own_ranks() {
    const ProcessTable& processes = tree_.refresh();
    auto ranks = find_ranks(ProcFiles(), processes, setup_.node, setup_.devices);
    IdSet starters;
    for (const auto& [pid, process] : processes) {
      if (is_launcher(process.name) && process.name != "srun") starters.insert(pid);
    }
    for (const Rank& rank : ranks) starters.insert(rank.root);
    if (!is_within(starters, starters_)) launched_ = now();
    starters_ = starters;
    ranks_ = length(ranks);
    return ranks;
  }

  void look() {
    auto ranks = find_own_ranks();
    AffinityEnforcer::Moves moves;
    // Each new look may find a rank that has only just started, and must not record it before it is moved.
    for (int round = 0; setup_.confine && round < kMostRounds; ++round) {
      auto more = enforcer_.keep_order(ranks, tree_);
      if (more.empty()) break;
      moves.merge(more);
      ranks = find_own_ranks();
    }
    recorder_.take(ranks, moves, last_look_);
  }

  FollowerSetup setup_;
  Topology topology_ = discover_topology();
  ProcessTree tree_;
  Recorder recorder_;
  AffinityEnforcer enforcer_;
  /// The launchers and ranks at the last look.
  IdSet starters_;
  int ranks_ = 0;
  Micros launched_ = now();
  Micros changed_ = 0;
  Micros last_look_ = 0;
};

}  // namespace
}  // namespace steplace

int main(int count, char** words) {
  if (count != 2) {
    std::fputs("steplace-follow is started by the plugin, for --report-bindings and --confine\n", stderr);
    return 2;
  }
  steplace::ignore_signals();
  steplace::close_descriptors_above(STDERR_FILENO);
  try {
    steplace::Follower follower(steplace::decode_follower_setup(words[1]));
    follower.follow();
    _exit(0);
  } catch (const std::exception&) {
    _exit(1);
  }
}
