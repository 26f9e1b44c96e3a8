#include "cli/job/view.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/core/queue/links.hpp"
#include "common/core/queue/step_name.hpp"
#include "common/ledger/journal.hpp"
#include "common/ledger/layout.hpp"
#include "common/protocol/discovery.hpp"
#include "common/slurm/takeover.hpp"

namespace steplace {
namespace {

/// The ledger is nearly as good, so a coordinator that is stopped or behind a firewall gets little time.
constexpr Micros kPatience = 2 * kSecond;

std::optional<JobView> ask_coordinator(const Target& target, bool is_running) {
  auto found = find_coordinator(target.settings, target.job, is_running, kPatience);
  auto* channel = std::get_if<Channel>(&found);
  if (channel == nullptr) return std::nullopt;
  channel->send(request::View{});
  std::optional<JobView> view;
  for (;;) {
    auto received = channel->receive(kPatience);
    auto* message = std::get_if<FromCoordinator>(&received);
    if (message == nullptr || std::holds_alternative<answer::Failure>(*message)) return std::nullopt;
    if (std::holds_alternative<answer::Done>(*message)) return view;
    if (auto* job = std::get_if<answer::JobFacts>(message)) {
      view = {State(std::move(job->allocation)), job->time, true, job->ledger_folder};
      view->state.first = job->first;
      view->state.last_ticket = job->last_ticket;
    }
    auto* facts = view ? std::get_if<answer::StepFacts>(message) : nullptr;
    if (facts == nullptr) continue;
    if (facts->step.progress.phase == Phase::ended) {
      view->just_ended.push_back(std::move(facts->step));
    } else {
      view->state.apply({Event::arrived, std::move(facts->step)});
    }
  }
}

/// Ends each step that passes `test`, at an unknown time.
template <typename Test>
void end_steps(JobView& view, const Test& test) {
  for (auto entry = view.state.steps.begin(); entry != view.state.steps.end();) {
    const Step& step = (entry++)->second;
    if (!test(step)) continue;
    view.just_ended.push_back(step);
    view.just_ended.back().progress.phase = Phase::ended;
    view.state.apply({Event::ended, view.just_ended.back()});
  }
}

JobView view_of_ledger(State state, const std::string& folder, bool is_running) {
  JobView view{std::move(state), now(), true, folder};
  if (!is_running) {
    end_steps(view, [](const Step& /*step*/) { return true; });
  } else if (!view.state.index.by_id.empty()) {
    const auto live = controller::live_steps(view.state.allocation.job);
    end_steps(view, [&](const Step& step) {
      const int id = step.progress.id;
      return id != kUnknown && !any_of(live, [&](const auto& some) { return some.id == id; });
    });
  }
  return view;
}

}  // namespace

JobView view_job(const Target& target) {
  const bool running = target.record && target.record->running;
  const auto is_current = [&](const State& state) {
    return !running || target.record->run.same_run(state.allocation);
  };
  if (auto view = ask_coordinator(target, running); view && is_current(view->state)) {
    if (!running) end_steps(*view, [](const Step& /*step*/) { return true; });
    return std::move(*view);
  }
  const std::string folder = ledger_folder(user_state_dir(target.settings), target.job);
  if (auto state = read_live_steps(folder); state && is_current(*state)) {
    return view_of_ledger(std::move(*state), folder, running);
  }
  if (!target.record) {
    fail("there is no job {}, and you have no ledger of one; squeue --me lists your jobs", target.job);
  }
  if (target.record->pending) fail("job {} has not started yet; try again once it runs", target.job);
  if (!running) fail("job {} has ended and has no ledger; give the next one --track-steps", target.job);
  JobView view{State(controller::load_allocation(target.job)), now()};
  Changes changes(view.state, view.time);
  take_over(changes, find_steps(target.job));
  return view;
}

void JobView::for_each_step(const std::function<void(Step&&)>& take) const {
  std::map<Ticket, const Step*> rest;
  for (const Step& step : just_ended) rest[step.ticket] = &step;
  for (const auto& [ticket, step] : state.steps) rest[ticket] = &step;
  if (folder) {
    for_each_ended_step(*folder, state.allocation, [&](Step&& step) {
      // It may have ended since `state` was read.
      rest.erase(step.ticket);
      take(std::move(step));
    });
  }
  for (const auto& [ticket, step] : rest) take(Step(*step));
}

std::vector<Step> JobView::steps(const std::string& name, bool with_ended) const {
  constexpr Ticket kMostReserved = 1'000'000;
  std::vector<Step> found;
  if (name.empty())
    found.reserve(with_ended ? std::min(state.last_ticket, kMostReserved) : state.steps.size());
  const auto add_if_called = [&](auto&& step) {
    if (name.empty() || is_called(step, name, state.allocation.job))
      found.push_back(std::forward<decltype(step)>(step));
  };
  if (with_ended) {
    for_each_step(add_if_called);
    std::ranges::sort(found, {}, &Step::ticket);
  } else {
    for (const auto& [ticket, step] : state.steps) add_if_called(step);
  }
  if (found.empty() && !name.empty() && !with_ended) return steps(name, true);
  if (found.empty() && !name.empty()) refuse_step_name(state.allocation.job, name);
  return found;
}

void refuse_step_name(std::uint32_t job, const std::string& name) {
  fail("job {0} has no step '{1}'; 'steplace status --all {0}' lists its steps", job, name);
}

}  // namespace steplace
