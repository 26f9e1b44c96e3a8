#include "spank/srun/lookout.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <future>

#include "common/base/background.hpp"
#include "common/base/file.hpp"
#include "common/ledger/layout.hpp"
#include "spank/spank.hpp"

namespace steplace {
namespace {

constexpr std::chrono::milliseconds kLongestLook{1500};

Lookout::Sighting sight(const Settings& settings, std::string shelf, std::uint32_t job) {
  if (shelf.empty()) shelf = shelf_of(settings);
  // Opening the folder makes an NFS client check whether what it remembers of it still holds.
  const Descriptor folder(open(shelf.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return {shelf, folder && access(journal_path(ledger_folder(shelf, job)).c_str(), F_OK) == 0};
}

}  // namespace

std::optional<Lookout::Sighting> Lookout::look(const Settings& settings, std::uint32_t job) {
  if (given_up_) return std::nullopt;
  try {
    std::packaged_task<Sighting()> task(
        [settings, shelf = shelf_, job] { return sight(settings, shelf, job); });
    auto answer = task.get_future();
    background_thread(std::move(task)).detach();
    if (answer.wait_for(kLongestLook) == std::future_status::ready) {
      Sighting sighting = answer.get();
      shelf_ = sighting.shelf;
      return sighting;
    }
  } catch (const std::exception& error) {
    slurm_verbose("steplace: %s", error.what());
  }
  given_up_ = true;
  return std::nullopt;
}

}  // namespace steplace
