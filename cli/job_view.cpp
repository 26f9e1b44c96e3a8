#include "cli/job_view.hpp"

#include "cli/past_steps.hpp"
#include "common/base/error.hpp"
#include "common/ledger/journal.hpp"
#include "common/ledger/layout.hpp"
#include "common/ledger/patrol.hpp"
#include "common/ledger/takeover.hpp"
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

}  // namespace steplace
