#include "cli/job_view.hpp"

#include "common/ledger/history.hpp"
#include "common/ledger/journal.hpp"
#include "common/ledger/layout.hpp"
#include "common/ledger/patrol.hpp"
#include "common/ledger/takeover.hpp"
#include "common/queue/explain.hpp"
#include "common/queue/links.hpp"

namespace steplace {
namespace {

void check_sruns(JobView& view) {
  Changes changes(view.state, now());
  auto suspects = call_roll(changes, Roll(view.folder));
  investigate(suspects, view.state.allocation.job, false);
  pass_verdicts(changes, suspects);
  for (const auto& [event, step] : changes.entries()) {
    if (event == Event::ended) view.just_ended.push_back(step);
  }
}

void end_with_the_job(JobView& view) {
  for (auto& [ticket, step] : view.state.steps) {
    step.progress.phase = Phase::ended;
    view.just_ended.push_back(step);
  }
  view.state.steps.clear();
}

std::string_view state_of(const Step& step) {
  if (step.progress.phase != Phase::ended && is_held_back(step)) return "waiting";
  return name_of(step.progress.phase == Phase::granted ? Phase::starting : step.progress.phase);
}

Json seconds_between(Micros from, Micros until) {
  if (from == 0 || until == 0) return nullptr;
  const auto milliseconds = std::max<Micros>(until - from, 0) / kMillisecond;
  return static_cast<double>(milliseconds) / 1000;
}

}  // namespace

JobView view_job(const Target& target) {
  JobView view;
  const std::string folder = ledger_folder(target.shelf, target.job);
  auto state = Journal::read(folder);
  const bool running = target.record && target.record->running;
  if (state && (!running || target.record->run.same_run(state->allocation))) {
    view = {std::move(*state), folder, {}};
    running ? check_sruns(view) : end_with_the_job(view);
  } else if (running) {
    view.state.allocation = controller::load_allocation(target.job);
    Changes changes(view.state, now());
    take_over_steps(changes);
  } else if (!target.record) {
    fail("there is no job {}, and you have no ledger of one; squeue --me lists your jobs", target.job);
  } else if (target.record->pending) {
    fail("job {} has not started yet; try again once it runs", target.job);
  } else {
    fail("job {} has ended and has no ledger; give the next one --track-steps", target.job);
  }
  return view;
}

std::vector<Step> JobView::steps(const std::string& name, bool with_ended) const {
  std::map<Ticket, Step> all = state.steps;
  if (with_ended) {
    for (const Step& step : just_ended) all[step.ticket] = step;
    for (Step& step : folder.empty() ? std::vector<Step>{} : ended_steps(folder)) {
      all[step.ticket] = std::move(step);
    }
  }
  std::vector<Step> found;
  for (auto& [ticket, step] : all) {
    if (name.empty() || is_called(step, name, state.allocation.job)) found.push_back(std::move(step));
  }
  if (found.empty() && !name.empty() && !with_ended) return steps(name, true);
  if (found.empty() && !name.empty()) {
    fail("job {0} has no step '{1}'; 'steplace status --all {0}' lists its steps", state.allocation.job,
         name);
  }
  return found;
}

Json describe_step(const State& state, const Floor& floor, const Step& step) {
  const Progress& progress = step.progress;
  const auto id_of = [&](const Step& some) {
    return some.progress.id == kUnknown ? Json() : Json(full_id(state.allocation.job, some.progress.id));
  };
  const bool ended = progress.phase == Phase::ended;
  const bool waits = !ended && is_held_back(step);
  const Reason reason = waits ? explain(state, floor, step) : Reason{};
  Json blocked_by = Json::array();
  for (const Ticket ticket : reason.blockers) {
    if (const Json id = id_of(*state.find(ticket)); !id.is_null()) blocked_by.push_back(id);
  }
  std::string why = waits ? reason.summary() : progress.refusal;
  if (progress.phase == Phase::orphaned) why = "its srun is gone, but its tasks are not; scancel ends them";

  const Micros until = ended ? progress.ended : now();
  const auto nodes = nodes_of(progress.map);
  return {
      {"id", id_of(step)},
      {"name", step.request.name},
      {"exclusive", step.request.exclusive},
      {"nodes", state.allocation.names(nodes)},
      {"node_list", state.allocation.host_list(nodes)},
      {"state", state_of(step)},
      {"reason", why},
      {"blocked_by", blocked_by},
      {"way_out", reason.way_out},
      {"lane", step.request.lane},
      {"nice", step.request.nice},
      {"arrived", iso_time(progress.arrived)},
      {"started", iso_time(progress.started)},
      {"ended", iso_time(progress.ended)},
      {"wait_seconds", seconds_between(progress.arrived, progress.started != 0 ? progress.started : until)},
      {"run_seconds", seconds_between(progress.started, until)},
      {"exit_status", progress.exit_status == kUnknown ? Json() : Json(progress.exit_status)}};
}

}  // namespace steplace
