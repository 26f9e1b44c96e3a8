#include "cli/job_view.hpp"

#include "cli/past_steps.hpp"
#include "common/ledger/journal.hpp"
#include "common/ledger/layout.hpp"
#include "common/ledger/patrol.hpp"
#include "common/ledger/takeover.hpp"
#include "common/queue/explain.hpp"
#include "common/queue/links.hpp"
#include "common/slurm/host_list.hpp"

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

Json id_of(const Allocation& allocation, const Step& step) {
  return step.progress.id == kUnknown ? Json() : Json(full_id(allocation.job, step.progress.id));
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
  std::deque<Step> all;
  if (with_ended && !folder.empty()) all = read_past_steps(folder, state.allocation);
  if (with_ended) all.insert(all.end(), just_ended.begin(), just_ended.end());
  for (const auto& [ticket, step] : state.steps) all.push_back(step);
  // A step that has ended since `state` was read is there twice, and the first counts.
  std::map<Ticket, Step*> called;
  for (Step& step : all) {
    if (name.empty() || is_called(step, name, state.allocation.job)) called.try_emplace(step.ticket, &step);
  }
  std::vector<Step> found;
  found.reserve(called.size());
  for (const auto& [ticket, step] : called) found.push_back(std::move(*step));
  if (found.empty() && !name.empty() && !with_ended) return steps(name, true);
  if (found.empty() && !name.empty()) refuse_step_name(state.allocation.job, name);
  return found;
}

void refuse_step_name(std::uint32_t job, const std::string& name) {
  fail("job {0} has no step '{1}'; 'steplace status --all {0}' lists its steps", job, name);
}

Json describe_course(const Allocation& allocation, const Step& step) {
  constexpr std::size_t kRoomForFields = 20;
  const Progress& progress = step.progress;
  const Micros until = progress.phase == Phase::ended ? progress.ended : now();
  const auto names = allocation.names(nodes_of(progress.map));
  // Field by field, which for a long history is several times as fast as a list in braces.
  Json::object_t row;
  row.reserve(kRoomForFields);
  row.emplace_back("id", id_of(allocation, step));
  row.emplace_back("name", step.request.name);
  row.emplace_back("state", state_of(step));
  row.emplace_back("exclusive", step.request.exclusive);
  row.emplace_back("lane", step.request.lane);
  row.emplace_back("node_list", names.size() == 1 ? names[0] : fold_hosts(names));
  row.emplace_back("node_count", names.size());
  row.emplace_back("tasks", task_count(progress.map));
  row.emplace_back("arrived", iso_time(progress.arrived));
  row.emplace_back("started", iso_time(progress.started));
  row.emplace_back("ended", iso_time(progress.ended));
  row.emplace_back("wait_seconds",
                   seconds_between(progress.arrived, progress.started != 0 ? progress.started : until));
  row.emplace_back("run_seconds", seconds_between(progress.started, until));
  row.emplace_back("exit_status", progress.exit_status == kUnknown ? Json() : Json(progress.exit_status));
  row.emplace_back("reason", progress.refusal);
  return row;
}

Json describe_step(const State& state, const Floor& floor, const Step& step) {
  const Progress& progress = step.progress;
  const bool waits = progress.phase != Phase::ended && is_held_back(step);
  const Reason reason = waits ? explain(state, floor, step) : Reason{};
  Json row = describe_course(state.allocation, step);
  if (waits) row["reason"] = reason.summary();
  if (progress.phase == Phase::orphaned)
    row["reason"] = "its srun is gone, but its tasks are not; scancel ends them";
  Json& blocked_by = row["blocked_by"] = Json::array();
  for (const Ticket ticket : reason.blockers) {
    if (Json id = id_of(state.allocation, *state.find(ticket)); !id.is_null())
      blocked_by.push_back(std::move(id));
  }
  row["way_out"] = reason.way_out;
  row["nodes"] = state.allocation.names(nodes_of(progress.map));
  row["nice"] = step.request.nice;
  return row;
}

}  // namespace steplace
