#include "cli/command.hpp"
#include "cli/job/step_rows.hpp"
#include "cli/job/view.hpp"
#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

struct WhyOptions {
  std::string step;
  std::string job;
  bool json = false;
};

void print_answer(const std::string& label, const Json& step) {
  const std::string state = step["state"];
  const std::string reason = step["reason"];
  const std::string nodes = step["node_list"];
  if (state == "waiting") {
    print_line(formatted("Step {} {}.", label, reason));
  } else {
    print_line(formatted("Step {} {} {}{}{}.", label, state == "ended" ? "has" : "is", state,
                         nodes.empty() ? "" : " on " + nodes, reason.empty() ? "" : ": " + reason));
  }
  if (const std::string way_out = step["way_out"]; !way_out.empty()) print_line("  Hint: " + way_out + ".");
}

Target find_asked(const WhyOptions& options) {
  if (!options.job.empty())
    return find_target(options.job + (options.step.empty() ? "" : "." + options.step));
  if (!is_job_id(options.step)) return find_step(options.step);
  // A number is a step's id, unless there is no such step but such a job.
  try {
    Target target = find_step(options.step);
    (void)view_job(target).steps(target.step, false);
    return target;
  } catch (const Error&) {
    if (const auto job = parse_int(options.step); job && !controller::find_job(*job)) throw;
    return find_target(options.step);
  }
}

int run_why(const WhyOptions& options) {
  const Target target = find_asked(options);
  const JobView view = view_job(target);
  auto steps = view.steps(target.step, false);
  const auto waits = [](const Step& step) {
    return step.progress.phase != Phase::ended && is_held_back(step);
  };
  if (target.step.empty() || any_of(steps, waits)) std::erase_if(steps, std::not_fn(waits));

  StepRows described(view.state, view.time);
  if (options.json) {
    print_json(document_for(target.job), "steps", {steps.size(), [&](std::size_t at) {
                                                     Json row = described.full(steps[at]);
                                                     row["label"] = view.state.label(steps[at]);
                                                     return row;
                                                   }});
    return 0;
  }
  if (steps.empty()) print_line(formatted("No step of job {} is waiting.", target.job));
  for (const Step& step : steps) print_answer(view.state.label(step), described.brief(step));
  return 0;
}

Command describe_command() {
  const auto options = std::make_shared<WhyOptions>();
  return {.name = "why",
          .group = Group::see,
          .help = "Show what a waiting step needs, and the steps that block it",
          .examples = {"steplace why sim", "steplace why 4711.sim"},
          .parameters = {{.names = "step",
                          .value = &options->step,
                          .help = "A step's name or id, or JOB.STEP. Default: every waiting step",
                          .completion = Completion::step},
                         {.names = "-j,--job",
                          .value = &options->job,
                          .help = "The job. Default: this one, else your newest",
                          .completion = Completion::job},
                         json_parameter(options->json)},
          .run = calling(run_why, options)};
}

const Registration kRegistration(describe_command);

}  // namespace
}  // namespace steplace
