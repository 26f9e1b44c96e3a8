#include "cli/command.hpp"
#include "cli/commands/top/live_bindings.hpp"
#include "cli/commands/top/screen.hpp"
#include "cli/job/status_tables.hpp"
#include "cli/job/step_rows.hpp"
#include "cli/job/view.hpp"
#include "cli/output/clock_text.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

/// The controller is everybody's, so it is asked no more often than this, however often the ledger is read.
constexpr Micros kControllerPause = 4 * kSecond;
constexpr Micros kAnswerPoll = 50 * kMillisecond;

struct TopOptions {
  std::string target;
  int seconds = 2;
  bool no_bindings = false;
};

/// A job's nodes and queue, for as long as it runs.
class LiveQueue {
 public:
  explicit LiveQueue(Target target) : target_(std::move(target)), asked_(now()) { take(view_job(target_)); }

  /// False once the job has ended.
  bool refresh() {
    const bool may_ask = now() - asked_ >= kControllerPause;
    if (may_ask) {
      asked_ = now();
      const auto record = controller::find_job(target_.job);
      if (!record || !record->running || !record->run.same_run(target_.record->run)) return false;
    }
    if (may_ask || view_.has_queue) take(view_job(target_));
    return true;
  }

  [[nodiscard]] std::string title() const {
    const auto waiting = std::count_if(steps_.begin(), steps_.end(), is_held_back);
    return formatted("Job {} at {}: {}, {} running, {} waiting", target_.job, local_time(seen_).substr(11),
                     counted(length(view_.state.allocation.nodes), "node"), length(steps_) - waiting,
                     waiting);
  }

  [[nodiscard]] std::vector<Pane> panes() {
    return {{'n',
             node_columns(view_.state.allocation),
             {nodes_.size(), [this](std::size_t at) { return nodes_[at]; }}},
            {'s',
             step_columns(steps_, false),
             {steps_.size(), [this](std::size_t at) { return rows_->brief(steps_[at]); }},
             "No steps are running or waiting."}};
  }

 private:
  void take(JobView view) {
    view_ = std::move(view);
    seen_ = now();
    rows_.emplace(view_.state, view_.time);
    nodes_ = node_rows(view_.state);
    steps_ = view_.steps("", false);
    std::stable_partition(steps_.begin(), steps_.end(), [](const Step& step) { return !is_held_back(step); });
  }

  Target target_;
  Micros asked_;
  Micros seen_ = 0;
  JobView view_;
  std::optional<StepRows> rows_;
  Json nodes_;
  std::vector<Step> steps_;
};

/// False if the user has left it, true if the job has ended.
bool watch(LiveQueue& queue, std::optional<LiveBindings>& bindings, Micros interval) {
  Screen screen;
  Layout layout;
  if (bindings) bindings->ask();
  for (Micros due = now() + interval;;) {
    auto panes = queue.panes();
    if (bindings) {
      bindings->collect();
      for (Pane& pane : bindings->panes()) panes.push_back(std::move(pane));
    }
    screen.draw(layout.lines(queue.title(), panes, terminal_size().value_or(TerminalSize{})));
    for (const char key : screen.await_keys(bindings && bindings->is_asking() ? kAnswerPoll : due - now())) {
      if (key == 'q') return false;
      layout.press(key, panes);
    }
    if (now() < due) continue;
    if (!queue.refresh()) return true;
    if (bindings) bindings->ask();
    due = now() + interval;
  }
}

int run_top(const TopOptions& options) {
  if (!is_terminal(STDIN_FILENO) || !takes_escapes(STDOUT_FILENO)) {
    fail("top needs a terminal; 'steplace status' and 'steplace report' print the same, also as JSON");
  }
  const Target target = find_job_or_step(options.target);
  if (!target.step.empty()) fail("top shows a whole job; run: steplace top {}", target.job);
  LiveQueue queue(target);
  if (!target.record || !target.record->running) {
    fail("job {0} has ended; run: steplace history {0}", target.job);
  }
  std::optional<LiveBindings> bindings;
  if (!options.no_bindings) bindings.emplace(*target.record);
  if (watch(queue, bindings, options.seconds * kSecond)) {
    print_line(formatted("Job {} has ended.", target.job));
  }
  return 0;
}

Command describe_command() {
  const auto options = std::make_shared<TopOptions>();
  return {.name = "top",
          .group = Group::see,
          .help = "Show the nodes, the queue and the ranks' CPUs, live",
          .examples = {"steplace top", "steplace top 4711 --interval 10 --no-bindings"},
          .parameters = {job_parameter(options->target),
                         {"-i,--interval", &options->seconds, "Seconds between updates", 1, 3600},
                         {"--no-bindings", &options->no_bindings,
                          "Leave out the ranks' CPUs, and the one step that reads them"}},
          .run = calling(run_top, options)};
}

const Registration kRegistration(describe_command);

}  // namespace
}  // namespace steplace
