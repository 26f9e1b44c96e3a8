#include "coordinator/service/service.hpp"

#include "common/base/error.hpp"
#include "common/core/queue/scheduler.hpp"

namespace steplace {
namespace {

/// If a request fails, the job's other steps go on.
void answering_failure(Client& client, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    client.send(answer::Failure{error.what()});
  }
}

}  // namespace

QueueService::QueueService(EventLoop& loop, const Settings& settings, Recovered recovered, Hooks hooks)
    : loop_(&loop),
      hooks_(std::move(hooks)),
      address_(recovered.address),
      queue_(std::move(recovered.state), std::move(recovered.ended), settings, recovered.latest_time,
             [this](const std::vector<Entry>& entries) { pass_on(entries); }),
      ledger_(loop, queue_.state(), settings, address_, hooks_.superseded),
      reconciler_(loop, queue_, sruns_),
      job_(loop, queue_, hooks_.job_is),
      deadline_(loop, [this] {
        queue_.update([](Changes& /*changes*/) {});
        watch_deadlines();
      }) {
  if (recovered.folder) {
    ledger_.start(recovered.folder, !recovered.has_journal);
  } else {
    ledger_.start_without_folder(*recovered.folder_fault);
  }
  for (const auto& [ticket, step] : state().steps) sruns_.expect(ticket);
  queue_.lose_nodes(recovered.lost_nodes);
  queue_.update([&](Changes& changes) { take_over(changes, recovered.steps); });
}

void QueueService::start_granting() {
  is_granting_ = true;
  queue_.start_granting();
  reconciler_.take_note();
  watch_deadlines();
}

void QueueService::pass_on(const std::vector<Entry>& entries) {
  for (const auto& [event, step] : entries) {
    if (event == Event::arrived) sruns_.expect(step.ticket);
    if (event == Event::granted && step.progress.phase == Phase::granted) {
      // A poke from before does not tell of this grant.
      sruns_.excuse(step.ticket);
      sruns_.poke(step.ticket);
    }
    if (event != Event::ended) continue;
    Client* client = sruns_.client_of(step.ticket);
    if (client != nullptr && !step.progress.refusal.empty())
      client->send(answer::Refusal{step.progress.refusal});
    sruns_.forget(step.ticket);
  }
  ledger_.record(entries);
  if (!is_granting_) return;
  reconciler_.take_note();
  watch_deadlines();
}

void QueueService::watch_deadlines() {
  const Micros time = queue_.time();
  // One may have passed since the scheduler ran.
  if (const auto due = next_deadline(state(), queue_.policy(), queue_.last_update()))
    deadline_.ring_within(*due - time);
}

void QueueService::handle(const ClientPtr& client, const ToCoordinator& message) {
  sruns_.excuse(client->ticket);
  answering_failure(*client,
                    [&] { std::visit([&](const auto& request) { take(client, request); }, message); });
}

void QueueService::handle_end_of(Client& client) {
  if (client.ticket == kNobody) return;
  sruns_.detach(client);
  if (!is_granting_) return;
  reconciler_.check([] {});
  reconciler_.take_note();
}

std::function<void(const QueueService::Answer&)> QueueService::defer(const ClientPtr& client,
                                                                     const std::string& waits_for) {
  client->is_busy = true;
  client->send(answer::Busy{waits_for});
  return [this, client](const Answer& rest) {
    client->is_busy = false;
    answering_failure(*client, rest);
    hooks_.go_on(client);
  };
}

void QueueService::after_job_check(const ClientPtr& client, const Answer& then) {
  job_.check([this, then, resume = defer(client, kController)](const Attempt<JobWatch::Status>& status) {
    if (status) hooks_.job_is(*status);
    // The srun asks again, of the next coordinator.
    if (status == JobWatch::Status::changed) return;
    resume([&] {
      if (!status) throw Error(status.error());
      if (status == JobWatch::Status::ended) {
        fail("job {} is not running; squeue --me lists your jobs", state().allocation.job);
      }
      then();
    });
  });
}

void QueueService::after_reconciling(const ClientPtr& client, const Answer& then) {
  if (!sruns_.has_doubts()) return then();
  reconciler_.check([then, resume = defer(client, kController)] { resume(then); });
}

void QueueService::take(const ClientPtr& /*client*/, const request::Alive& /*alive*/) {}

void QueueService::take(const ClientPtr& client, const request::View& /*view*/) {
  after_reconciling(client, [this, client] {
    const LedgerFolder* folder = ledger_.folder();
    client->send(answer::JobFacts{state().allocation, queue_.time(), state().first, state().last_ticket,
                                  folder != nullptr ? std::optional(folder->path()) : std::nullopt});
    for (const auto& [ticket, step] : state().steps) client->send(answer::StepFacts{step});
    for (const auto& ended : ledger_.unpublished()) client->send(answer::StepFacts{ended.step});
    client->send(answer::Done{});
  });
}

}  // namespace steplace
