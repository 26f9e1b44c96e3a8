#include "cli/command.hpp"
#include "cli/commands/history/figures.hpp"
#include "cli/commands/history/page.hpp"
#include "cli/job/step_rows.hpp"
#include "cli/job/view.hpp"
#include "common/core/queue/links.hpp"

namespace steplace {
namespace {

struct HistoryOptions {
  std::string target;
  bool summary = false;
  bool csv = false;
  std::string html;
  bool json = false;
};

Json describe_usage(const Usage& usage) {
  const auto hours = [](double seconds) { return seconds / 3600; };
  const auto share = [](double part, double whole) { return whole > 0 ? Json(part / whole) : Json(); };
  Json idle;
  for (std::size_t at = 0; at < kIdleCauses.size(); ++at) {
    idle[kIdleCauses.at(at).key] = hours(usage.idle.at(at));
  }
  return {{"from", iso_time(usage.from)},
          {"until", iso_time(usage.until)},
          {"node_hours", hours(usage.total)},
          {"busy_node_hours", hours(usage.busy)},
          {"idle_node_hours", idle},
          {"utilisation", share(usage.busy, usage.total)},
          {"cpu_utilisation", share(usage.cpus_asked, usage.cpus_total)}};
}

void print_usage(const Allocation& allocation, std::size_t steps, const Usage& usage) {
  print_line(span_sentence(allocation, steps, usage));
  print_line(utilisation_sentence(usage));
  if (usage.busy >= usage.total) return;
  print_line("");
  const NodeTime amount(usage);
  Table table({{"IDLE", ""}, {"SHARE", ""}, {"WHILE", ""}}, !no_header);
  for (std::size_t at = 0; at < kIdleCauses.size(); ++at) {
    if (usage.idle.at(at) == 0) continue;
    table.add_cell(amount(usage.idle.at(at)) + " " + amount.unit());
    table.add_cell(percent(usage.idle.at(at), usage.total));
    table.add_cell(kIdleCauses.at(at).words);
  }
  print_table(table);
}

void print_steps_as_csv(const RowSource& rows) {
  std::vector<Column> columns;
  for (const char* key :
       {"id", "name", "state", "exclusive", "lane", "node_list", "node_count", "tasks", "arrived", "started",
        "ended", "wait_seconds", "run_seconds", "exit_status", "reason"}) {
    columns.push_back({key, key});
  }
  print_csv(columns, rows);
}

void check(const HistoryOptions& options) {
  if ((options.csv ? 1 : 0) + (options.json ? 1 : 0) + (options.html.empty() ? 0 : 1) > 1) {
    fail("give only one of --csv, --json and --html");
  }
  if (options.summary && (options.csv || !options.html.empty())) {
    fail("--summary goes with a table or --json only");
  }
}

int run_history(const HistoryOptions& options) {
  check(options);
  const Target target = find_job_or_step(options.target);
  const JobView view = view_job(target);
  const Allocation& allocation = view.state.allocation;
  if (!view.has_queue) {
    fail("job {} has no ledger, so no history; give a step or the job --track-steps", target.job);
  }
  const auto steps = view.steps("", true);
  const Usage usage =
      measure_usage(allocation, steps, target.record && target.record->running ? view.time : 0);
  std::vector<const Step*> shown;
  for (const Step& step : steps) {
    if (target.step.empty() || is_called(step, target.step, target.job)) shown.push_back(&step);
  }
  if (shown.empty() && !target.step.empty()) refuse_step_name(target.job, target.step);
  if (options.summary) shown.clear();
  const RowSource rows{shown.size(),
                       [&](std::size_t at) { return describe_course(allocation, *shown[at], view.time); }};

  if (!options.html.empty()) {
    if (!target.step.empty()) {
      fail("the page shows a whole job; run: steplace history {} --html FILE", target.job);
    }
    write_page(options.html, allocation, steps, usage);
  } else if (options.csv) {
    print_steps_as_csv(rows);
  } else if (options.json) {
    Json document = document_for(target.job);
    document["usage"] = describe_usage(usage);
    print_json(document, "steps", rows);
  } else if (options.summary) {
    print_usage(allocation, steps.size(), usage);
  } else {
    print_table({{"STEP", "id"},
                 {"NAME", "name"},
                 {"STATE", "state", Content::state},
                 {"START", "started", Content::time},
                 {"WAIT", "wait_seconds"},
                 {"RUN", "run_seconds"},
                 {"EXIT", "exit_status"},
                 {"NODES", "node_list"}},
                rows);
    if (no_header) return 0;
    print_line("");
    print_usage(allocation, steps.size(), usage);
  }
  return 0;
}

Command describe_command() {
  const auto options = std::make_shared<HistoryOptions>();
  return {.name = "history",
          .group = Group::see,
          .help = "Show what ran where and when, and where the idle node-hours went",
          .examples = {"steplace history", "steplace history 4711 --html timeline.html"},
          .parameters = {job_parameter(options->target),
                         {"-s,--summary", &options->summary, "Print the utilisation alone"},
                         {"--csv", &options->csv, "Print the steps as CSV"},
                         {.names = "--html",
                          .value = &options->html,
                          .help = "Write a page with a timeline to this file, or to stdout for '-'",
                          .completion = Completion::file},
                         json_parameter(options->json)},
          .run = calling(run_history, options)};
}

const Registration kRegistration(describe_command);

}  // namespace
}  // namespace steplace
