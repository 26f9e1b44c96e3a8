#include "cli/command.hpp"
#include "cli/job_view.hpp"
#include "common/base/lists.hpp"
#include "common/slurm/host_list.hpp"

namespace steplace {
namespace {

struct StatusOptions {
  std::string target;
  bool all = false;
  bool json = false;
};

Json describe_nodes(const State& state) {
  Json nodes = Json::array();
  for (const Node& node : state.allocation.nodes) {
    nodes.push_back(
        {{"name", node.name}, {"cpus", node.resources.cpus}, {"exclusive", false}, {"steps", Json::array()}});
  }
  for (const auto& [ticket, step] : state.steps) {
    for (const NodeIndex node : nodes_of(step.progress.map)) {
      if (step.request.exclusive) nodes[node]["exclusive"] = true;
      if (step.progress.id != kUnknown) {
        nodes[node]["steps"].push_back(full_id(state.allocation.job, step.progress.id));
      }
    }
  }
  return nodes;
}

/// One row for all the nodes that differ only in name.
Json folded(const Json& nodes) {
  Json rows = Json::array();
  std::vector<std::vector<std::string>> names;
  std::map<std::string, std::size_t> row_of;
  for (Json node : nodes) {
    const std::string name = node["name"];
    node.erase("name");
    const auto [row, is_new] = row_of.try_emplace(node.dump(), rows.size());
    if (is_new) rows.push_back(node);
    names.resize(rows.size());
    names[row->second].push_back(name);
  }
  for (std::size_t at = 0; at < rows.size(); ++at) rows[at]["name"] = fold_hosts(names[at]);
  return rows;
}

int run_status(const StatusOptions& options) {
  const Target target = find_target(options.target);
  const JobView view = view_job(target);
  const Floor floor(view.state, now());
  Json document = document_for(target.job);
  document["nodes"] = describe_nodes(view.state);
  Json& steps = document["steps"] = Json::array();
  const auto shown = view.steps(target.step, options.all);
  for (const Step& step : shown) steps.push_back(describe_step(view.state, floor, step));
  if (options.json) {
    print_json(document);
    return 0;
  }

  print_table({{"NODES", "name"}, {"CPUS", "cpus"}, {"EXCLUSIVE", "exclusive"}, {"STEPS", "steps"}},
              folded(document["nodes"]));
  print_line("");
  if (steps.empty()) {
    print_line(
        formatted("Job {} has no {}", target.job,
                  options.all ? "steps on record." : "running or waiting steps; --all shows ended ones."));
    return 0;
  }
  std::vector<Column> columns{
      {"STEP", "id"},         {"NAME", "name"},         {"STATE", "state", Content::state},
      {"NODES", "node_list"}, {"WAIT", "wait_seconds"}, {"RUN", "run_seconds"}};
  if (any_of(shown, [](const Step& step) { return !step.request.lane.empty(); })) {
    columns.push_back({"LANE", "lane"});
  }
  if (any_of(shown, [](const Step& step) { return step.request.nice != 0; })) {
    columns.push_back({"NICE", "nice"});
  }
  if (options.all) columns.push_back({"EXIT", "exit_status"});
  columns.push_back({"REASON", "reason"});
  print_table(columns, steps);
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
