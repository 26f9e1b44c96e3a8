#include "spank/srun/departure.hpp"

#include <chrono>
#include <thread>

#include "common/base/error.hpp"
#include "common/ledger/patrol.hpp"
#include "common/queue/life_cycle.hpp"

namespace steplace {
namespace {

/// The controller hears of an ordinary end within moments of srun. Only then is it worth asking the nodes.
bool outlives_srun(const Step& step, std::uint32_t job) {
  using std::chrono::milliseconds;
  std::vector<Suspect> suspect{{step}};
  try {
    for (milliseconds pause(4); suspect[0].exists && pause <= milliseconds(256); pause *= 4) {
      std::this_thread::sleep_for(pause);
      investigate(suspect, job, pause == milliseconds(256));
    }
  } catch (const Error&) {
    return true;
  }
  return suspect[0].exists;
}

}  // namespace

void depart(Ledger& ledger, int exit_status, bool check) {
  std::optional<Step> in_doubt;
  std::uint32_t job = 0;
  ledger.update([&](Changes& changes) {
    const Step* mine = ledger.own_step(changes.state());
    if (mine == nullptr) return;
    job = changes.state().allocation.job;
    const bool may_exist = mine->progress.phase == Phase::starting || mine->progress.phase == Phase::running;
    if (check && exit_status != 0 && may_exist) {
      in_doubt = *mine;
    } else {
      end(changes, *mine, exit_status);
    }
  });
  if (!in_doubt) return;

  const bool lives_on = outlives_srun(*in_doubt, job);
  ledger.update([&](Changes& changes) {
    const Step* mine = ledger.own_step(changes.state());
    if (mine != nullptr) lives_on ? orphan(changes, *mine, exit_status) : end(changes, *mine, exit_status);
  });
}

}  // namespace steplace
