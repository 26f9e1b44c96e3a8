#include "cli/command.hpp"
#include "cli/job_view.hpp"

namespace steplace {
namespace {

struct WhyOptions {
  std::string step;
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

int run_why(const WhyOptions& options) {
  // Here a bare word is a step, where other commands take it for a job.
  const auto dot = options.step.find('.');
  const bool names_job = dot != std::string::npos && is_job_id(options.step.substr(0, dot));
  const Target target = find_target(names_job ? options.step : "." + options.step);
  const JobView view = view_job(target);
  const Floor floor(view.state, now());

  Json all = Json::array();
  Json waiting = Json::array();
  for (const Step& step : view.steps(target.step, false)) {
    Json description = describe_step(view.state, floor, step);
    description["label"] = view.state.label(step);
    (description["state"] == "waiting" ? waiting : all).push_back(description);
  }
  Json document = document_for(target.job);
  document["steps"] = waiting.empty() && !target.step.empty() ? all : waiting;
  if (options.json) {
    print_json(document);
  } else if (document["steps"].empty()) {
    print_line(formatted("No step of job {} is waiting.", target.job));
  } else {
    for (const Json& step : document["steps"]) print_answer(step["label"], step);
  }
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
                         json_parameter(options->json)},
          .run = calling(run_why, options)};
}

const Registration kRegistration(describe_command);

}  // namespace
}  // namespace steplace
