#include "coordinator/ledger/prune.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <optional>
#include <sstream>

#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/text.hpp"
#include "common/ledger/layout.hpp"
#include "common/slurm/controller.hpp"

namespace steplace {
namespace {

constexpr std::int64_t kMostFiles = 5000;
constexpr std::int64_t kMostBytes = std::int64_t{256} << 20;
constexpr Micros kDay = kMinute * 60 * 24;
/// Pruning asks the controller for the live jobs, which a user of many short jobs should not do in each.
constexpr Micros kPause = 10 * kMinute;
/// The last sruns of a job may write for a moment after the controller calls it ended.
constexpr Micros kSettlingTime = 10 * kSecond;
/// Slurm may end the coordinator at any moment, and what was measured is kept only at the end of a call.
constexpr Micros kBudget = 200 * kMillisecond;
/// Each call follows the start of one ledger, so with two a call even the slowest file system catches up.
constexpr int kLeastLedgers = 2;

/// It lists the ended ledgers, so that each is measured once. Its time says when pruning last ran.
std::string tally_path(const std::string& state_dir) {
  return state_dir + "/pruned";
}

std::string tally_line(const EndedLedger& kept) {
  return formatted("{} {} {} {}", kept.name, kept.modified, kept.files, kept.bytes);
}

/// A line that is not just as we would write it is left out.
std::map<std::string, EndedLedger> read_tally(const std::string& state_dir) {
  std::map<std::string, EndedLedger> tally;
  for (const auto& line : split(read_file(tally_path(state_dir)).value_or(""), "\n")) {
    EndedLedger kept;
    std::istringstream(line) >> kept.name >> kept.modified >> kept.files >> kept.bytes;
    if (tally_line(kept) == line) tally[kept.name] = kept;
  }
  return tally;
}

void write_tally(const std::string& state_dir, const std::vector<EndedLedger>& ended) {
  std::string text;
  for (const EndedLedger& kept : ended) {
    if (now() - kept.modified > kSettlingTime) text += tally_line(kept) + "\n";
  }
  replace_file(tally_path(state_dir), text);
}

/// Calls `visit` on all that is in `folder`, on a folder after its content. It follows no link.
void walk(const std::string& folder,
          const std::function<void(const std::string&, const struct stat&)>& visit) {
  for (const auto& name : list_folder(folder)) {
    const std::string path = formatted("{}/{}", folder, name);
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) continue;
    if (S_ISDIR(status.st_mode)) walk(path, visit);
    visit(path, status);
  }
}

/// Nothing if `folder` is no ledger, or only a link to one.
std::optional<Micros> last_change(const std::string& folder) {
  struct stat status{};
  if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      lstat(journal_path(folder).c_str(), &status) != 0) {
    return std::nullopt;
  }
  return status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec / 1000;
}

std::optional<EndedLedger> measure(const std::string& state_dir, const std::string& name) {
  const std::string folder = formatted("{}/{}", state_dir, name);
  const auto modified = last_change(folder);
  if (!modified) return std::nullopt;
  EndedLedger kept{name, *modified};
  walk(folder, [&](const std::string& /*path*/, const struct stat& status) {
    ++kept.files;
    kept.bytes += status.st_size;
  });
  return kept;
}

/// The journal goes last, so that a removal which is cut short leaves a ledger to be pruned again.
void remove_ledger(const std::string& folder) {
  const std::string journal = journal_path(folder);
  walk(folder, [&](const std::string& path, const struct stat& /*status*/) {
    if (path != journal) std::remove(path.c_str());
  });
  unlink(journal.c_str());
  rmdir(folder.c_str());
}

/// 0 if `name` is not that of a ledger's folder.
std::uint32_t job_of(const std::string& name) {
  return std::max(0, parse_int(name.substr(0, name.find('.'))).value_or(0));
}

std::set<std::uint32_t> own_live_jobs() {
  std::set<std::uint32_t> live;
  for (const auto& job : controller::jobs_of(geteuid())) {
    if (job.running || job.pending) live.insert(job.run.job);
  }
  return live;
}

bool is_due(const std::string& state_dir) {
  struct stat status{};
  // A time far ahead comes from a host whose clock is wrong.
  return stat(tally_path(state_dir).c_str(), &status) != 0 ||
         std::abs(now() - status.st_mtime * kSecond) >= kPause;
}

void set_due(const std::string& state_dir, bool due) {
  constexpr std::array<timespec, 2> kLongAgo{};
  futimens(File::open(tally_path(state_dir), O_WRONLY | O_CREAT).descriptor(),
           due ? kLongAgo.data() : nullptr);
}

}  // namespace

std::size_t count_to_keep(const std::vector<EndedLedger>& ended, int keep_days, Micros time) {
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  for (std::size_t at = 0; at < ended.size(); ++at) {
    files += ended[at].files;
    bytes += ended[at].bytes;
    const bool too_old = (time - ended[at].modified) / kDay >= keep_days;
    if (at > 0 && (too_old || files > kMostFiles || bytes > kMostBytes)) return at;
  }
  return ended.size();
}

bool prune_within(Micros budget, const std::string& state_dir, int keep_days, const LiveJobs& live_jobs) {
  // The state folder is listed first: a job that starts after the controller's answer would pass for an ended
  // one.
  auto names = list_folder(state_dir);
  std::erase_if(names, [](const std::string& name) { return job_of(name) == 0; });
  if (names.size() < 2) return true;
  const auto live = live_jobs();
  std::erase_if(names, [&](const std::string& name) { return live.contains(job_of(name)); });
  std::sort(names.begin(), names.end(), [](const auto& a, const auto& b) { return job_of(a) < job_of(b); });

  const Micros deadline = now() + budget;
  bool finished = true;
  const auto has_time = [&](int done) {
    const bool has = done < kLeastLedgers || now() < deadline;
    finished = finished && has;
    return has;
  };

  // What is surplus among some of the ended ledgers is surplus among all, so the rest can be measured later.
  const auto tally = read_tally(state_dir);
  std::vector<EndedLedger> ended;
  int measured = 0;
  for (const auto& name : names) {
    if (const auto known = tally.find(name); known != tally.end()) {
      ended.push_back(known->second);
    } else if (auto kept = has_time(measured) ? measure(state_dir, name) : std::nullopt) {
      ended.push_back(std::move(*kept));
      ++measured;
    }
  }
  std::sort(ended.begin(), ended.end(), [](const EndedLedger& a, const EndedLedger& b) {
    return std::tie(a.modified, a.name) > std::tie(b.modified, b.name);
  });

  const std::size_t kept = count_to_keep(ended, keep_days, now());
  for (int removed = 0; ended.size() > kept && has_time(removed); ++removed, ended.pop_back()) {
    const std::string folder = formatted("{}/{}", state_dir, ended.back().name);
    // If it has changed, the job has run again since it was measured. It will be measured anew.
    if (last_change(folder) == ended.back().modified) remove_ledger(folder);
  }
  write_tally(state_dir, ended);
  return finished;
}

void prune(const std::string& state_dir, int keep_days) try {
  if (!is_due(state_dir)) return;
  // At once, or the tasks of a job array would all prune together.
  set_due(state_dir, false);
  if (!prune_within(kBudget, state_dir, keep_days, own_live_jobs)) set_due(state_dir, true);
} catch (const Error&) {
  // The job goes on, and its user could do nothing about this.
}

}  // namespace steplace
