// The follower: one process for a step on a node, as the job's user, under --report-bindings or --confine.
// The plugin starts it as a child of the step's slurmstepd.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <thread>

#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/binding/choice.hpp"
#include "common/binding/survey.hpp"
#include "common/request/launchers.hpp"
#include "follower/family.hpp"
#include "follower/recorder.hpp"
#include "follower/warden.hpp"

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
  explicit Follower(const FollowerOrders& orders)
      : orders_(orders),
        family_(orders.head != 0 ? orders.head : getppid()),
        recorder_(orders, topology_),
        warden_(orders, ids_of(cpus_of_cores(topology_, parse_id_list(orders.step_cores)))) {}

  void follow() {
    for (const int stepd = getppid(); getppid() == stepd;) {
      const Micros time = now();
      if (family_.has_changed()) changed_ = time;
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
    const ProcessTable& processes = family_.refresh();
    auto ranks = find_ranks(ProcFiles(), processes, orders_.node);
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
    Warden::Moves moves;
    // Each new look may find a rank that has only just started, and must not record it before it is moved.
    for (int round = 0; orders_.confine && round < kMostRounds; ++round) {
      auto more = warden_.keep_order(ranks, family_);
      if (more.empty()) break;
      moves.merge(more);
      ranks = find_own_ranks();
    }
    recorder_.take(ranks, moves, last_look_);
  }

  FollowerOrders orders_;
  Topology topology_ = discover_topology();
  Family family_;
  Recorder recorder_;
  Warden warden_;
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
  // scancel --signal and sbatch --signal reach every process of a step.
  for (int signal = 1; signal <= SIGRTMAX; ++signal) {
    if (signal != SIGCHLD) std::signal(signal, SIG_IGN);
  }
  for (const auto& name : steplace::list_folder("/proc/self/fd")) {
    if (const int descriptor = steplace::parse_int(name).value_or(0); descriptor > STDERR_FILENO) {
      close(descriptor);
    }
  }
  try {
    steplace::Follower follower(steplace::decode_follower_orders(words[1]));
    follower.follow();
    _exit(0);
  } catch (const std::exception&) {
    _exit(1);
  }
}
