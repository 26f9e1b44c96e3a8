#include "common/ledger/layout.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/file.hpp"
#include "common/base/format.hpp"
#include "common/base/nfs_cache.hpp"
#include "common/base/own_folder.hpp"
#include "common/base/text.hpp"
#include "common/slurm/site.hpp"

namespace steplace {

std::string user_state_dir(const Settings& settings) {
  return own_state_dir(settings, usual_state_dir(settings), false);
}

std::string usual_state_dir(const Settings& settings) {
  return settings.state_folder(geteuid()) + "/" + site::cluster_name();
}

std::string own_state_dir(const Settings& settings, const std::string& usual, bool claims) {
  if (settings.state_dir.starts_with("%h") || settings.users_state_dir) return usual;
  // The end of the first folder that is the user's own.
  const auto end = std::min(usual.find('/', settings.state_dir.find('%')), usual.rfind('/'));
  return own_folder(usual.substr(0, end), claims) + usual.substr(end);
}

std::string ledger_folder(const std::string& state_dir, std::uint32_t job) {
  return formatted("{}/{}", state_dir, job);
}

std::string retired_folder(const std::string& state_dir, const Allocation& run) {
  return formatted("{}/{}.{}-{}", state_dir, run.job, run.submitted, run.restarts);
}

std::string journal_path(const std::string& folder) {
  return folder + "/journal.jsonl";
}

std::string address_path(const std::string& folder) {
  return folder + "/coordinator";
}

std::string nodes_folder(const std::string& folder) {
  return folder + "/nodes";
}

std::vector<LedgerEntry> list_ledgers(const std::string& state_dir, std::uint32_t job) {
  refresh_way_to(state_dir);
  std::vector<LedgerEntry> ledgers;
  for (const auto& name : list_folder(state_dir)) {
    const auto dot = name.find('.');
    const auto id = static_cast<std::uint32_t>(parse_int(name.substr(0, dot)).value_or(0));
    const std::string folder = formatted("{}/{}", state_dir, name);
    struct stat status{};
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
