#include "common/ledger/layout.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/file.hpp"
#include "common/base/format.hpp"
#include "common/base/text.hpp"
#include "common/slurm/site.hpp"

namespace steplace {

std::string shelf_of(const Settings& settings) {
  return settings.state_folder(geteuid()) + "/" + site::cluster_name();
}

std::string ledger_folder(const std::string& shelf, std::uint32_t job) {
  return formatted("{}/{}", shelf, job);
}

std::string retired_folder(const std::string& shelf, const Allocation& run) {
  return formatted("{}/{}.{}-{}", shelf, run.job, run.submitted, run.restarts);
}

std::string journal_path(const std::string& folder) {
  return folder + "/journal.jsonl";
}

std::string snapshot_path(const std::string& folder) {
  return folder + "/snapshot";
}

std::string roll_path(const std::string& folder) {
  return folder + "/roll";
}

std::string nodes_folder(const std::string& folder) {
  return folder + "/nodes";
}

std::vector<ShelvedLedger> list_ledgers(const std::string& shelf, std::uint32_t job) {
  std::vector<ShelvedLedger> ledgers;
  for (const auto& name : list_folder(shelf)) {
    const auto dot = name.find('.');
    const auto id = static_cast<std::uint32_t>(parse_int(name.substr(0, dot)).value_or(0));
    const std::string folder = formatted("{}/{}", shelf, name);
    struct stat status {};
    if (id == 0 || (job != 0 && id != job) || stat(journal_path(folder).c_str(), &status) != 0) continue;
    ledgers.push_back({folder, id, dot != std::string::npos,
                       status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec});
  }
  std::sort(ledgers.begin(), ledgers.end(), [](const auto& a, const auto& b) {
    return std::tie(a.modified, b.retired, a.job) > std::tie(b.modified, a.retired, b.job);
  });
  return ledgers;
}

}  // namespace steplace
