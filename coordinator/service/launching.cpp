// The requests of a step that Slurm has created.

#include "coordinator/service/service.hpp"

#include "common/base/format.hpp"
#include "common/core/queue/life_cycle.hpp"
#include "coordinator/service/launch_check.hpp"

namespace steplace {

std::string QueueService::run() const {
  return formatted("{}-{}", state().allocation.submitted, state().allocation.restarts);
}

void QueueService::take(const ClientPtr& client, const request::Created& created) {
  if (created.launched_in && (created.launched_in != run() || queue_.ended().has_id(created.id))) {
    return client->send(answer::Failure{"the step has ended"});
  }
  const bool has_current_run =
      client->has_current_run || client->ticket != kNobody || created.launched_in || job_.knows(created.step);
  if (has_current_run && has_all_nodes(state(), created)) return launch(client, created);
  after_job_check(client, [this, client, created] { launch(client, created); });
}

void QueueService::launch(const ClientPtr& client, const request::Created& created) {
  job_.remember(created.step);
  std::pair<Ticket, std::optional<answer::Conflict>> outcome;
  queue_.update([&](Changes& changes) { outcome = check_launch(changes, created); });
  const auto& [ticket, conflict] = outcome;
  if (state().find(ticket) != nullptr) sruns_.attach(client, ticket);
  if (conflict) return client->send(*conflict);

  answer::Launch launch = launch_of(state(), *state().find(ticket), created.step.options.show_map);
  launch.run = run();
  if (state().opted_in) launch.variables[kAddressVariable] = encode(address_);
  const auto fault = ledger_.fault();
  if (!fault) launch.ledger_folder = ledger_.folder()->path();
  if (fault && created.takes_notices && !std::exchange(has_given_notice_, true)) {
    launch.notice = formatted(
        "the queue works, but no history of job {} is kept: {}; set {} to a folder that you can "
        "write to on all nodes",
        state().allocation.job, *fault, kStateDirVariable);
  }
  client->send(launch);
}

void QueueService::take(const ClientPtr& client, const request::StartOver& /*start_over*/) {
  if (const Step* step = step_of(*client)) {
    sruns_.detach(*client);
    queue_.update([&](Changes& changes) { send_back(changes, *step); });
  }
  client->send(answer::Done{});
}

}  // namespace steplace
