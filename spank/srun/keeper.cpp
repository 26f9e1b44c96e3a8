#include "spank/srun/keeper.hpp"

#include "common/base/background.hpp"
#include "common/base/stall.hpp"
#include "spank/guard.hpp"

namespace steplace {
namespace {

void restore(Ledger& ledger, const Application& application) {
  ledger.update([&](Changes& changes) {
    const Step* mine = ledger.own_step(changes.state());
    if (mine != nullptr && !mine->request.owner.signed_in) application.submit_late(ledger, changes);
  });
}

void keep(Ledger& ledger, const Application& application, const std::future<void>& cancelled) {
  ignore_stalls_of_this_thread();
  Micros pause = kKeeperPeriod;
  while (cancelled.wait_for(std::chrono::microseconds(pause)) != std::future_status::ready) {
    if (pause == kKeeperPeriod && ledger.is_intact()) continue;
    // Each try may ask the controller. Until one succeeds the gate keeps the nodes.
    const bool restored = guarded([&] { restore(ledger, application); }, [](const std::string&) {}) == 0;
    pause = restored ? kKeeperPeriod : std::min(pause * 2, kMinute);
  }
}

}  // namespace

Keeper::Keeper(Ledger& ledger, const Application& application)
    : thread_(background_thread([&ledger, &application, cancelled = cancelled_.get_future()] {
        keep(ledger, application, cancelled);
      })) {}

Keeper::~Keeper() {
  cancelled_.set_value();
  thread_.join();
}

}  // namespace steplace
