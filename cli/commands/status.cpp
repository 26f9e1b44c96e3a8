#include "cli/command.hpp"
#include "cli/job/status_tables.hpp"
#include "cli/job/step_rows.hpp"
#include "cli/job/view.hpp"

namespace steplace {
namespace {

struct StatusOptions {
  std::string target;
  bool all = false;
  bool json = false;
};

int run_status(const StatusOptions& options) {
  const Target target = find_job_or_step(options.target);
  const JobView view = view_job(target);
  StepRows described(view.state, view.time);
  const auto steps = view.steps(target.step, options.all);
  const RowSource rows{steps.size(), [&](std::size_t at) {
                         return options.json ? described.full(steps[at]) : described.brief(steps[at]);
                       }};
  if (options.json) {
    Json document = document_for(target.job);
    document["nodes"] = describe_nodes(view.state);
    print_json(document, "steps", rows);
    return 0;
  }

  print_table(node_columns(view.state.allocation), node_rows(view.state));
  print_line("");
  if (!steps.empty()) {
    print_table(step_columns(steps, options.all), rows);
  } else if (!no_header) {
    print_line(
        formatted("Job {} has no {}", target.job,
                  options.all ? "steps on record." : "running or waiting steps; --all shows ended ones."));
  }
  return 0;
}

Command describe_command() {
  const auto options = std::make_shared<StatusOptions>();
  return {.name = "status",
          .group = Group::see,
          .help = "Show who holds each node, and the queue",
          .examples = {"steplace status", "steplace status 4711 --all --json"},
          .parameters = {job_parameter(options->target),
                         {"-a,--all", &options->all, "Add the steps that have ended"},
                         json_parameter(options->json)},
          .run = calling(run_status, options)};
}

const Registration kRegistration(describe_command);

}  // namespace
}  // namespace steplace
