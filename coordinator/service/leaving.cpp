// The request of an srun that is exiting.

#include "coordinator/service/service.hpp"

#include <thread>
#include "common/core/queue/life_cycle.hpp"
#include "coordinator/slurm/departure.hpp"

namespace steplace {
namespace {

/// libslurm tries again for a while, so an answer that takes this long is from a controller that was away.
constexpr Micros kSlowAnswer = kSecond;
constexpr Micros kFirstRetry = 50 * kMillisecond;
/// The job may end with a step's srun, and Slurm then kills us. So that srun gives the step's last line this
/// long.
constexpr Micros kTimeForLastLine = 10 * kMillisecond;

}  // namespace

void QueueService::take(const ClientPtr& client, const request::Leave& leave) {
  const Step* step = leave.id == kUnknown ? nullptr : state().find_by_id(leave.id);
  if (step == nullptr) step = state().find_by_owner(leave.owner);
  if (!leave.job_goes_on) hooks_.job_is(JobWatch::Status::ended);
  if (step == nullptr) return say_goodbye(client, {});
  sruns_.attach(client, step->ticket);
  if (step->request.command.empty() && step->progress.id != kUnknown) {
    // It has been taken over, and its srun speaks for the first time.
    Request request = step->request;
    request.command = leave.command;
    queue_.update([&](Changes& changes) { arrive(changes, std::move(request), {}, step); });
  }
  if (is_in_doubt(*step, leave)) return look_into_failure(client, leave, 0);
  if (leave.exit_status != 0 || !leave.job_goes_on || !leave.may_have_lost_tasks) {
    return end_step(client, leave.exit_status);
  }
  // Only the controller tells srun of a node's failure, so there has been none if that is away.
  job_.check([this, client, resume = defer(client, kController)](const auto& /*status*/) {
    resume([&] {
      const Step* mine = step_of(*client);
      end_step(client, mine != nullptr && lost_nodes_of(state(), *mine).empty() ? 0 : kUnknown);
    });
  });
}

void QueueService::end_step(const ClientPtr& client, int exit_status) {
  if (const Step* step = step_of(*client))
    queue_.update([&](Changes& changes) { end(changes, *step, exit_status); });
  say_goodbye(client, {});
}

// While the controller is away, the step keeps its nodes. Or the whole queue would fail, one step after
// another.
void QueueService::look_into_failure(const ClientPtr& client, const request::Leave& leave, Micros pause) {
  const Step& step = *step_of(*client);
  const auto settle = [=, this, asked = steady_now()](Attempt<FailureReport> report) {
    if (step_of(*client) == nullptr) return say_goodbye(client, {});
    const bool is_too_early =
        report ? report->is_starting_up : leave.failed_to_create && leave.is_patient && leave.has_queued;
    if (is_too_early && client->connection == Client::Connection::open) {
      return look_into_failure(client, leave, std::clamp(2 * pause, kFirstRetry, kSecond));
    }
    const bool was_away = pause > 0 || steady_now() - asked > kSlowAnswer;
    const auto status = report ? job_.take(report->job) : JobWatch::Status::same;
    answer::Done done;
    queue_.update([&](Changes& changes) {
      if (status == JobWatch::Status::same && report) {
        std::erase_if(report->steps, [&](const FoundStep& found) { return queue_.ended().has_id(found.id); });
        take_over(changes, report->steps);
      }
      done = settle_failure(changes, *step_of(*client), leave, report && !is_too_early ? &*report : nullptr,
                            was_away);
    });
    if (status == JobWatch::Status::changed && leave.failed_to_create)
      done = {"the job's nodes have changed"};
    if (done.cause_to_start_over || leave.is_called_off) sruns_.detach(*client);
    say_goodbye(client, done);
    hooks_.job_is(status);
  };
  loop_->in_background(
      [=, job = state().allocation.job, nodes = state().allocation.names(nodes_of(step.progress.map)),
       time = queue_.time()] {
        std::this_thread::sleep_for(std::chrono::microseconds(pause));
        return ask_about_failure(job, step, nodes, leave, time);
      },
      [settle, resume = defer(client, kController)](const Attempt<FailureReport>& report) {
        resume([&] { settle(report); });
      });
}

void QueueService::say_goodbye(const ClientPtr& client, const answer::Done& done) {
  if (state().has_waiters()) return client->send(done);
  ledger_.when_written(kTimeForLastLine, [client, done] { client->send(done); });
}

}  // namespace steplace
