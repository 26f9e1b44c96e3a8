#include "common/ledger/prune.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "common/base/file.hpp"
#include "common/slurm/controller.hpp"

namespace steplace {
namespace {

constexpr std::int64_t kMostFiles = 5000;
constexpr std::int64_t kMostBytes = std::int64_t{256} << 20;
constexpr Micros kDay = kMinute * 60 * 24;
/// Measuring the shelf takes a look at each file, which a user of many short jobs should not pay for in each.
constexpr Micros kPause = 10 * kMinute;

std::vector<std::string> files_of(const std::string& folder) {
  std::vector<std::string> paths;
  for (const auto& within : {nodes_folder(folder), folder}) {
    for (const auto& name : list_folder(within)) paths.push_back((within + "/").append(name));
  }
  return paths;
}

Keepsake measure(const ShelvedLedger& ledger) {
  Keepsake keepsake{ledger};
  for (const auto& path : files_of(ledger.folder)) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) continue;
    ++keepsake.files;
    keepsake.bytes += status.st_size;
  }
  return keepsake;
}

bool is_due(const std::string& shelf) {
  const std::string stamp = shelf + "/pruned";
  struct stat status {};
  if (stat(stamp.c_str(), &status) == 0 && now() - status.st_mtime * kSecond < kPause) return false;
  futimens(File::open(stamp, O_WRONLY | O_CREAT).descriptor(), nullptr);
  return true;
}

}  // namespace

std::vector<std::string> surplus_folders(const std::vector<Keepsake>& ended, int keep_days, Micros time) {
  std::vector<std::string> surplus;
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  for (const Keepsake& keepsake : ended) {
    files += keepsake.files;
    bytes += keepsake.bytes;
    const bool too_old = (time - keepsake.ledger.modified / 1000) / kDay >= keep_days;
    if (&keepsake != &ended.front() && (too_old || files > kMostFiles || bytes > kMostBytes)) {
      surplus.push_back(keepsake.ledger.folder);
    }
  }
  return surplus;
}

void prune(const std::string& shelf, int keep_days) {
  if (!is_due(shelf)) return;
  std::vector<Keepsake> ledgers;
  for (const auto& ledger : list_ledgers(shelf)) ledgers.push_back(measure(ledger));
  if (surplus_folders(ledgers, keep_days, now()).empty()) return;

  std::set<std::uint32_t> live;
  for (const auto& job : controller::jobs_of(geteuid())) {
    if (job.running || job.pending) live.insert(job.run.job);
  }
  std::erase_if(ledgers, [&](const Keepsake& keepsake) { return live.contains(keepsake.ledger.job); });
  for (const auto& folder : surplus_folders(ledgers, keep_days, now())) {
    for (const auto& path : files_of(folder)) std::remove(path.c_str());
    rmdir(folder.c_str());
  }
}

}  // namespace steplace
