// A state that leaves most of its steps in the snapshot has to lead to just the same decisions.

#include "common/ledger/journal_line.hpp"
#include "common/ledger/snapshot.hpp"
#include "common/queue/explain.hpp"
#include "tests/unit/simulation.hpp"

namespace steplace {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr int kJobs = 8;
#else
constexpr int kJobs = 100;
#endif

std::string lines_of(const std::vector<Entry>& entries) {
  std::string lines;
  for (const Entry& entry : entries) lines += entry_line(entry);
  return lines;
}

/// Follows a job as the sruns do: each starts from the last snapshot and the entries since.
class Twin {
 public:
  Twin(int seed, const Policy& policy) : dice_(seed), policy_(&policy) {}

  void foresee(const Changes& real) {
    if (bytes_.empty()) {
      State empty;
      empty.allocation = real.state().allocation;
      bytes_ = encode_snapshot(empty, 0);
    }
    snapshot_ = decode_snapshot(bytes_).value();
    for (const Entry& entry : tail_) snapshot_.state.apply(entry);
    Changes changes(snapshot_.state, real.time());
    for (const auto& [event, step] : real.entries()) {
      changes.lose_nodes(step.progress.lost_nodes);
      changes.note(event, step, [](Progress& /*progress*/) {});
    }
    schedule(changes, *policy_);
    decided_ = changes.entries();
    for (std::size_t at = 0; at < snapshot_.state.sleepers.index().sleepers.size(); ++at) {
      if (snapshot_.state.sleepers.is_asleep(at)) {
        ++(snapshot_.state.sleepers.index().sleepers[at].kind == 0 ? holders : waiters);
      }
    }
  }

  void compare(const Changes& real) {
    const auto is_same = [](const Entry& a, const Entry& b) {
      return a.event == b.event && a.step == b.step;
    };
    ASSERT_TRUE(
        std::equal(decided_.begin(), decided_.end(), real.entries().begin(), real.entries().end(), is_same))
        << lines_of(decided_) << "but with all steps awake:\n"
        << lines_of(real.entries());
    tail_.insert(tail_.end(), decided_.begin(), decided_.end());
    const State& state = snapshot_.state;
    if (dice_.one_in(3)) {
      bytes_ = encode_snapshot(state, 0, snapshot_.file.get());
      tail_.clear();
    }
    if (!dice_.one_in(8) || real.state().steps.empty()) return;
    const Step& last = real.state().steps.rbegin()->second;
    if (last.waits()) {
      const Step& own = *state.find(last.ticket);
      ASSERT_EQ(explain(state, Floor(state, real.time()), own).sentence(),
                explain(real.state(), Floor(real.state(), real.time()), last).sentence());
    }
    ASSERT_EQ(state.step_count(), real.state().steps.size());
    ASSERT_TRUE(state == real.state());
  }

  /// How many slept through a change.
  int holders = 0;
  int waiters = 0;

 private:
  Dice dice_;
  const Policy* policy_;
  std::string bytes_;
  std::vector<Entry> tail_;
  Snapshot snapshot_;
  std::vector<Entry> decided_;
};

TEST(SleepersProperty, ChangeNoDecision) {
  int holders = 0;
  int waiters = 0;
  for (int seed = 0; seed < kJobs; ++seed) {
    SCOPED_TRACE(seed);
    Simulation job(seed, 70, seed % 4 != 0);
    Twin twin(seed, job.policy());
    ASSERT_NO_FATAL_FAILURE(job.run([&](const Changes& changes) { twin.compare(changes); },
                                    [&](const Changes& changes) { twin.foresee(changes); }));
    holders += twin.holders;
    waiters += twin.waiters;
  }
  EXPECT_GT(holders, 20 * kJobs);
  EXPECT_GT(waiters, 200 * kJobs);
}

}  // namespace
}  // namespace steplace
