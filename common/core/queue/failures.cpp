#include "common/core/queue/failures.hpp"

#include <map>
#include <string_view>

#include "common/core/queue/step_name.hpp"

namespace steplace {
namespace {

/// Steps that run side by side are separate work, even if their commands are the same.
bool comes_after(const Step& later, const Step& failed) {
  // The end of a step whose srun was killed is noticed late.
  return later.ticket > failed.ticket &&
         (failed.progress.exit_status == kUnknown || later.progress.arrived >= failed.progress.ended);
}

/// In a chain of one name, one failure has all later steps refused. They would bar their own retries.
bool was_refused_like(const Step& failed, const Step& follower, const Link& link) {
  return failed.request.name == follower.request.name &&
         failed.progress.refusal.starts_with(spell(link) + ":");
}

}  // namespace

const Step* open_failure(const std::vector<Step>& ended, const std::vector<const Step*>& live,
                         const Step& follower, const Link& link) {
  std::map<std::string_view, const Step*> last_tries;
  const auto add_try = [&](const Step& step) {
    const Step*& last = last_tries[step.request.command];
    if (last == nullptr || last->ticket < step.ticket) last = &step;
  };
  for (const Step& step : ended) {
    if (step.has_succeeded()) add_try(step);
  }
  for (const Step* step : live) add_try(*step);

  for (const Step& step : ended) {
    if (step.has_succeeded() || was_refused_like(step, follower, link)) continue;
    const auto retry = last_tries.find(step.request.command);
    if (step.request.command.empty() || retry == last_tries.end() || !comes_after(*retry->second, step)) {
      return &step;
    }
  }
  return nullptr;
}

}  // namespace steplace
