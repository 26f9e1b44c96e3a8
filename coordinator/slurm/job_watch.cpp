#include "coordinator/slurm/job_watch.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/host_list/host_list.hpp"

namespace steplace {
namespace {

/// The controller hears of the end of a job's script within moments.
constexpr Micros kPauseAfterScript = 50 * kMillisecond;
constexpr Micros kFirstPause = 2 * kSecond;
constexpr Micros kLongestPause = kMinute;
/// The shell of salloc outlives a job that reaches its time limit.
constexpr Micros kPauseBesideScript = 5 * kMinute;
constexpr std::size_t kMostScriptsKept = 1000;

std::string key_of(const Script& script) {
  return formatted("{} {} {} {}", script.process.host, script.process.pid, script.process.started,
                   script.facts);
}

/// It can be read once the process has ended. Closed before Linux 5.3.
Descriptor open_process(int pid) {
  constexpr int kPidfdOpen = 434;  // on every architecture
  return Descriptor(static_cast<int>(syscall(kPidfdOpen, pid, 0)));
}

}  // namespace

bool is_same_job(const Allocation& known, const Allocation& run, const std::vector<std::string>& nodes) {
  std::set<std::string_view> names;
  for (const Node& node : known.nodes) names.insert(node.name);
  return run.same_run(known) && all_of(nodes, [&](const std::string& name) { return names.contains(name); });
}

std::vector<std::string> newly_lost(const Allocation& known, const std::vector<std::string>& nodes) {
  const std::set<std::string_view> kept(nodes.begin(), nodes.end());
  std::vector<std::string> lost;
  for (const Node& node : known.nodes) {
    if (!node.lost && !kept.empty() && !kept.contains(node.name)) lost.push_back(node.name);
  }
  return lost;
}

JobWatch::JobWatch(EventLoop& loop, JobQueue& queue, std::function<void(Status)> react)
    : loop_(&loop), queue_(&queue), react_(std::move(react)), timer_(loop, [this] {
        check([this](const Attempt<Status>& status) {
          if (status) react_(*status);
          ask_later(std::min(2 * pause_, kLongestPause));
        });
      }) {}

void JobWatch::check(std::function<void(const Attempt<Status>&)> then) {
  askers_.push_back(std::move(then));
  if (askers_.size() > 1) return;
  loop_->in_background([job = queue_->state().allocation.job] { return controller::find_job(job); },
                       [this](const Attempt<std::optional<controller::Job>>& job) {
                         const auto status = job.transform([&](const auto& found) { return take(found); });
                         for (const auto& asker : std::exchange(askers_, {})) asker(status);
                       });
}

JobWatch::Status JobWatch::take(const std::optional<controller::Job>& job) {
  if (!job || !job->running) return Status::ended;
  const Allocation& known = queue_->state().allocation;
  const auto nodes = expand_hosts(job->nodes);
  if (!is_same_job(known, job->run, nodes)) return Status::changed;
  queue_->lose_nodes(newly_lost(known, nodes));
  return Status::same;
}

bool JobWatch::knows(const StepSubmission& step) const {
  return step.is_nested || (step.script && known_scripts_.contains(key_of(*step.script)));
}

void JobWatch::remember(const StepSubmission& step) {
  if (!step.script || knows(step)) return;
  if (known_scripts_.size() >= kMostScriptsKept) known_scripts_.clear();
  known_scripts_.insert(key_of(*step.script));
  const Process& script = step.script->process;
  if (sees_script_ || script.host != this_host() || script.started == 0) return;
  Descriptor end = open_process(script.pid);
  if (!end || life_of(script) == Life::gone) return;
  sees_script_ = true;
  loop_->when_readable(std::move(end), [this] {
    sees_script_ = false;
    ask_later(kPauseAfterScript);
  });
}

void JobWatch::set_idle(bool is_idle) {
  if (std::exchange(is_idle_, is_idle) == is_idle) return;
  timer_.cancel();
  ask_later(kFirstPause);
}

void JobWatch::ask_later(Micros pause) {
  pause_ = pause;
  if (is_idle_) timer_.ring_within(sees_script_ ? kPauseBesideScript : pause);
}

}  // namespace steplace
