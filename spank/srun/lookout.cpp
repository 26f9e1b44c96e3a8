#include "spank/srun/lookout.hpp"

#include "common/base/error.hpp"
#include "common/base/look.hpp"
#include "common/ledger/layout.hpp"
#include "spank/spank.hpp"

namespace steplace {

std::optional<Lookout::Sighting> Lookout::look(const Settings& settings, std::uint32_t job) {
  if (given_up_) return std::nullopt;
  const std::string journal = journal_path(ledger_folder(".", job));
  try {
    const bool is_first = shelf_.empty();
    if (is_first) shelf_ = usual_shelf(settings);
    auto has_ledger = look_for(shelf_, journal);
    if (is_first && has_ledger) {
      const std::string usual = std::exchange(shelf_, own_shelf(settings, shelf_, settings.track_all));
      if (shelf_ != usual) has_ledger = look_for(shelf_, journal);
    }
    if (has_ledger) return Sighting{shelf_, *has_ledger};
  } catch (const Error& error) {
    slurm_verbose("steplace: %s", error.what());
  }
  given_up_ = true;
  return std::nullopt;
}

}  // namespace steplace
