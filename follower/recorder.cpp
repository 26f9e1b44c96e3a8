#include "follower/recorder.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/background.hpp"
#include "common/base/error.hpp"
#include "common/base/process.hpp"

namespace steplace {
namespace {

/// A program that rebinds itself without end must not fill the state folder.
constexpr int kMostChangesOfARank = 100;
constexpr std::size_t kMostUnwritten = 4096;

/// A dry run starts the job's ledger, or sets aside that of an earlier run, and creates no step.
void start_ledger(std::uint32_t job) {
  std::vector<std::string> words{formatted("{}/bin/srun", STEPLACE_SLURM_PREFIX),
                                 formatted("--jobid={}", job),
                                 "--ntasks=1",
                                 "--share-with=any",
                                 "--show-map",
                                 "--test-only",
                                 "true"};
  pid_t srun = 0;
  if (posix_spawn(&srun, words[0].c_str(), nullptr, nullptr, exec_list(words).data(), environ) == 0) {
    waitpid(srun, nullptr, 0);
  }
}

}  // namespace

void Recorder::take(const std::vector<Rank>& ranks, const AffinityEnforcer::Moves& moves, Micros last_look) {
  std::vector<Sighting> news;
  std::map<int, Seen> present;
  for (const Rank& rank : ranks) {
    const auto move = moves.find(rank.root);
    const Sighting sighting{rank.step,
                            rank.rank,
                            rank.pid,
                            rank.program,
                            rank.root,
                            rank.task,
                            rank.launcher,
                            now(),
                            rank.cpus_allowed,
                            rank.mems_allowed,
                            move != moves.end() ? move->second : "",
                            setup_.job_cores};
    auto known = latest_.extract(rank.root);
    // The task itself has recorded what it was launched with.
    const std::string& before = known ? known.mapped().sighting.cpus_allowed : rank.cpus_at_launch;
    Seen& seen = present[rank.root] = {sighting, known ? known.mapped().changes : 0};
    const bool is_other_program =
        known && seen.changes == 1 && rank.launcher != 0 &&
        (known.mapped().sighting.program != rank.program || known.mapped().sighting.rank != rank.rank);
    const bool is_news = rank.cpus_allowed != before || !sighting.escaped_to.empty() || is_other_program;
    if (is_news && ++seen.changes <= kMostChangesOfARank) news.push_back(sighting);
  }
  for (const auto& [root, gone] : latest_) {
    if (gone.changes == 0) continue;
    news.push_back(
        {.step = gone.sighting.step, .root = root, .time = std::max(last_look, gone.sighting.time + 1)});
  }
  latest_ = std::move(present);
  if (news.empty() || !setup_.ledger_folder) return;

  if (!std::exchange(has_writer_, true)) background_thread([this] { write_for_ever(); }).detach();
  const std::lock_guard lock(mutex_);
  if (unwritten_.size() < kMostUnwritten) unwritten_.insert(unwritten_.end(), news.begin(), news.end());
  has_news_.notify_one();
}

void Recorder::write_for_ever() {
  if (setup_.starts_ledger) start_ledger(setup_.job);
  const NodeRecords records(*setup_.ledger_folder, setup_.node);
  for (;;) {
    std::unique_lock lock(mutex_);
    has_news_.wait(lock, [&] { return !unwritten_.empty(); });
    const auto news = std::exchange(unwritten_, {});
    lock.unlock();
    try {
      records.add(news);
      if (!records.has_topology()) records.keep(topology_);
    } catch (const Error&) {
      // The ledger may be full or read-only here. The step goes on all the same.
    }
  }
}

}  // namespace steplace
