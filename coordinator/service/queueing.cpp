// The requests of a step that has yet to be created.

#include "coordinator/service/service.hpp"

#include "common/base/error.hpp"
#include "common/core/placement/amounts.hpp"
#include "common/core/queue/explain.hpp"
#include "common/core/queue/life_cycle.hpp"
#include "common/ledger/journal.hpp"
#include "common/ledger/layout.hpp"
#include "coordinator/service/admission.hpp"

namespace steplace {
namespace {

NamedMap map_in_other_job(const std::string& state_dir, const Model& model, const std::string& option) {
  const std::uint32_t job = model.other_job.value();
  if (const auto past = find_in_ledgers(state_dir, job, model.link, false)) return past->map;
  if (list_ledgers(state_dir, job).empty()) {
    fail("{}: you have no ledger of job {}; a job has one if it used a steplace option", option, job);
  }
  fail("{0}: no step '{1}' of job {2} has run; 'steplace status --all {2}' lists its steps", option,
       model.link.name, job);
}

answer::Grant grant_of(const State& state, const Step& step) {
  answer::Grant grant{step, with_names(step.progress.map, state.allocation), state.opted_in};
  if (!step.progress.has_chosen_gpus) return grant;
  grant.jobs_gpus = state.allocation.nodes[step.progress.map.at(0).node].resources.gres;
  for (const NodeIndex node : nodes_of(step.progress.map)) {
    Gres here = state.allocation.nodes[node].resources.gres;
    for (auto& [name, count] : grant.jobs_gpus) count = std::min(count, here[name]);
  }
  std::erase_if(grant.jobs_gpus, [](const auto& entry) { return !is_gpu(entry.first) || entry.second == 0; });
  for (const auto& wanted : wanted_gpus(state.allocation, step)) {
    int count = 0;
    for (const GpuCount& some : wanted) count += some.count;
    grant.most_gpus = std::max(grant.most_gpus, count);
  }
  return grant;
}

}  // namespace

void QueueService::take(const ClientPtr& client, const request::Submit& submit) {
  if (submit.granted) {
    Ticket ticket = kNobody;
    queue_.update([&](Changes& changes) { ticket = admit_granted(changes, submit.step, *submit.granted); });
    if (state().find(ticket) != nullptr) sruns_.attach(client, ticket);
    return client->send(answer::Done{});
  }
  if (!client->has_current_run && !job_.knows(submit.step)) {
    return after_job_check(client, [this, client, submit] {
      client->has_current_run = true;
      take(client, submit);
    });
  }
  job_.remember(submit.step);
  // A joiner must not find a hub whose srun has just been killed.
  if (submit.step.options.rank0 != Rank0::step) return find_model(client, submit);
  after_reconciling(client, [this, client, submit] { find_model(client, submit); });
}

/// `like:` may mean a step in another ledger.
void QueueService::find_model(const ClientPtr& client, const request::Submit& submit) {
  const std::uint32_t job = state().allocation.job;
  const auto model = model_of(submit.step.options, job);
  const auto fault = model ? ledger_.fault() : std::nullopt;
  if (!model || (!model->other_job && (fault || state().index.by_name.contains(model->link.name) ||
                                       queue_.ended().newest(state().allocation, model->link)))) {
    return enter(client, submit, {});
  }
  const std::string& option = submit.step.options.placing_option;
  if (ledger_.folder() == nullptr) fail("{}: cannot read your other ledgers: {}", option, fault.value_or(""));
  const std::string state_dir = ledger_.folder()->state_dir();
  loop_->in_background(
      [=]() -> std::optional<PastStep> {
        if (!model->other_job) return find_in_ledgers(state_dir, job, model->link, true);
        return PastStep{.map = map_in_other_job(state_dir, *model, option)};
      },
      [=, this, resume = defer(client, "the state folder " + state_dir)](const auto& found) {
        resume([&] {
          request::Submit judged = submit;
          if (!found) judged.step.fault = found.error();
          const auto past = found.value_or(std::nullopt);
          if (past && !model->other_job) queue_.remember_earlier_run(model->link.name, *past);
          enter(client, judged, past && model->other_job ? past->map : NamedMap{});
        });
      });
}

void QueueService::enter(const ClientPtr& client, const request::Submit& submit,
                         const NamedMap& other_jobs_map) {
  if (submit.step.options.dry_run) {
    return client->send(
        answer::Preview{preview(state(), queue_.policy(), queue_.time(), submit.step, other_jobs_map)});
  }
  const Step* known = state().find_by_owner(submit.step.owner);
  Ticket ticket = known != nullptr ? known->ticket : kNobody;
  if (known == nullptr || !known->request.owner.signed_in) {
    const auto entries =
        queue_.update([&](Changes& changes) { ticket = admit(changes, submit.step, other_jobs_map); });
    if (const auto refusal = refusal_in(entries, ticket)) return client->send(answer::Refusal{*refusal});
  }
  sruns_.attach(client, ticket);
  answer_waiter(client);
}

void QueueService::take(const ClientPtr& client, const request::Claim& /*claim*/) {
  answer_waiter(client);
}

// A step that has been refused has no ticket, and that refusal is on its way.
void QueueService::answer_waiter(const ClientPtr& client) {
  if (const Step* step = step_of(*client); step != nullptr && step->progress.paused) {
    queue_.update([&](Changes& changes) { resume(changes, *step); });
  }
  if (const Step* step = step_of(*client); step != nullptr && step->progress.phase == Phase::granted) {
    queue_.update([&](Changes& changes) { claim(changes, *step); });
  }
  const Step* step = step_of(*client);
  if (step == nullptr) return;
  sruns_.excuse(step->ticket);
  if (step->waits()) return client->send(answer::Queued{step->progress.arrived});
  client->send(grant_of(state(), *step));
}

answer::Explanation QueueService::explanation_for(const Client& client) const {
  const Step* step = step_of(client);
  if (step == nullptr) return {};
  const Reason reason = explain(state(), NodeOccupancy(state(), queue_.time()), *step);
  return {reason.summary(), reason.sentence(), reason.is_brief, reason.blockers.empty()};
}

void QueueService::take(const ClientPtr& client, const request::Explain& /*explain*/) {
  after_reconciling(client, [this, client] { client->send(explanation_for(*client)); });
}

void QueueService::take(const ClientPtr& client, const request::Pending& pending) {
  // A step in the way may have been leaked, and there may be no waiter to find that out.
  after_reconciling(client, [this, client, pending] {
    const auto explanation = explanation_for(*client);
    if (!explanation.is_unblocked || !pending.is_asleep) return client->send(explanation);
    const auto nodes = state().allocation.names(nodes_of(step_of(*client)->progress.map));
    reconciler_.clear_the_way(nodes,
                              [client, explanation, resume = defer(client, kController)](bool is_clear) {
                                resume([&] {
                                  auto result = explanation;
                                  result.is_clear = is_clear;
                                  client->send(result);
                                });
                              });
  });
}

}  // namespace steplace
