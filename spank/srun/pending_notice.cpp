#include "spank/srun/pending_notice.hpp"

#include "common/base/background.hpp"
#include "common/base/format.hpp"
#include "common/ledger/journal.hpp"
#include "common/queue/explain.hpp"
#include "spank/guard.hpp"
#include "spank/spank.hpp"

namespace steplace {
namespace {

void say_why(const std::string& ledger_folder, Ticket ticket) {
  const auto state = Journal::read(ledger_folder);
  const Step* step = state ? state->find(ticket) : nullptr;
  if (step == nullptr) return;
  tell(formatted("step {} {}", step->request.name, explain(*state, Floor(*state, now()), *step).sentence()));
}

}  // namespace

PendingNotice::PendingNotice(const std::string& ledger_folder, Ticket ticket, Micros delay)
    : thread_(background_thread([ledger_folder, ticket, delay, cancelled = cancelled_.get_future()] {
        if (cancelled.wait_for(std::chrono::microseconds(delay)) == std::future_status::ready) return;
        guarded([&] { say_why(ledger_folder, ticket); }, tell_error);
      })) {}

PendingNotice::~PendingNotice() {
  cancelled_.set_value();
  thread_.join();
}

}  // namespace steplace
