#include "follower/recorder.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/background.hpp"
#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/process.hpp"
#include "common/binding/survey.hpp"

namespace steplace {
namespace {

/// A program that rebinds itself without end must not fill the state folder.
constexpr int kMostChangesOfARank = 100;
constexpr std::size_t kMostUnwritten = 4096;

/// A thread may have been caught in a brief moment of work.
constexpr Micros kLongCrowding = 100 * kMillisecond;

Sighting sighting_of(const Rank& rank, const std::string& job_cores) {
  return {.step = rank.step,
          .rank = rank.rank,
          .pid = rank.pid,
          .program = rank.program,
          .root = rank.root,
          .task = rank.task,
          .launcher = rank.launcher,
          .time = now(),
          .cpus_allowed = rank.cpus_allowed,
          .mems_allowed = rank.mems_allowed,
          .job_cores = job_cores,
          .is_by_hydra = rank.is_by_hydra,
          .thread_binder = rank.thread_binder,
          .gpus = rank.gpus,
          .gpus_at_launch = rank.gpus_at_launch,
          .may_share_gpus = rank.may_share_gpus};
}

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
  const auto crowded = crowded_threads(ranks);
  for (const Rank& rank : ranks) {
    const auto move = moves.find(rank.root);
    const auto known = latest_.extract(rank.root);
    // The task itself has recorded what it was launched with.
    Seen seen =
        known ? known.mapped() : Seen{{.cpus_allowed = rank.cpus_at_launch, .gpus = rank.gpus_at_launch}};
    const Sighting before = std::exchange(seen.sighting, sighting_of(rank, setup_.job_cores));
    Sighting& sighting = seen.sighting;
    if (move != moves.end()) sighting.escaped_to = move->second;

    const auto [threads, cpus] = team_among(crowded, rank);
    seen.crowded_since = threads > 1 ? std::optional(seen.crowded_since.value_or(now())) : std::nullopt;
    const bool is_more_crowded = threads > before.crowded_threads && seen.crowded_since &&
                                 now() - *seen.crowded_since >= kLongCrowding;
    sighting.crowded_threads = is_more_crowded ? threads : before.crowded_threads;
    sighting.crowded_cpus = is_more_crowded ? format_id_list(cpus) : before.crowded_cpus;

    const bool is_other_program = seen.changes == 1 && rank.launcher != 0 &&
                                  (before.program != rank.program || before.rank != rank.rank);
    const bool is_news = rank.cpus_allowed != before.cpus_allowed || rank.gpus != before.gpus ||
                         is_more_crowded || !sighting.escaped_to.empty() || is_other_program;
    if (is_news && ++seen.changes <= kMostChangesOfARank) news.push_back(sighting);
    present[rank.root] = std::move(seen);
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
      if (records.has_topology()) continue;
      if (!setup_.devices.gpus.empty()) records.keep(setup_.devices);
      records.keep(topology_);
    } catch (const Error&) {
      // The ledger may be full or read-only here. The step goes on all the same.
    }
  }
}

}  // namespace steplace
