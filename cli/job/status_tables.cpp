#include "cli/job/status_tables.hpp"

#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/core/placement/amounts.hpp"
#include "common/core/queue/gpus.hpp"
#include "common/host_list/host_list.hpp"

namespace steplace {
namespace {

Json folded(const Json& nodes) {
  Json rows = Json::array();
  std::vector<std::vector<std::string>> names;
  std::map<std::string, std::size_t> row_of;
  for (Json node : nodes) {
    const std::string name = node["name"];
    node.erase("name");
    const int gpus = node.value("gpus", 0);
    node["gpus"] = gpus > 0 ? formatted("{}/{}", node.value("gpus_in_use", 0), gpus) : "";
    if (node["lost"]) node["steps"].push_back("(node lost)");
    const auto [row, is_new] = row_of.try_emplace(node.dump(), rows.size());
    if (is_new) rows.push_back(node);
    names.resize(rows.size());
    names[row->second].push_back(name);
  }
  for (std::size_t at = 0; at < rows.size(); ++at) rows[at]["name"] = fold_hosts(names[at]);
  return rows;
}

}  // namespace

Json describe_nodes(const State& state) {
  Json nodes = Json::array();
  for (const Node& node : state.allocation.nodes) {
    nodes.push_back({{"name", node.name},
                     {"cpus", node.resources.cpus},
                     {"exclusive", false},
                     {"steps", Json::array()},
                     {"lost", node.lost}});
    if (node.gpus.empty()) continue;
    nodes.back()["gpus"] = gpus_in(node.resources.gres);
    nodes.back()["gpus_in_use"] = gpus_in_use(state, static_cast<NodeIndex>(nodes.size() - 1));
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

Json node_rows(const State& state) {
  return folded(describe_nodes(state));
}

std::vector<Column> node_columns(const Allocation& allocation) {
  std::vector<Column> columns{
      {"NODES", "name"}, {"CPUS", "cpus"}, {"EXCLUSIVE", "exclusive"}, {"STEPS", "steps"}};
  if (allocation.has_gpus()) columns.insert(columns.begin() + 2, {"GPUS", "gpus"});
  return columns;
}

std::vector<Column> step_columns(const std::vector<Step>& steps, bool with_ended) {
  std::vector<Column> columns{
      {"STEP", "id"},         {"NAME", "name"},         {"STATE", "state", Content::state},
      {"NODES", "node_list"}, {"WAIT", "wait_seconds"}, {"RUN", "run_seconds"}};
  if (any_of(steps, [](const Step& step) { return !step.request.lane.empty(); })) {
    columns.push_back({"LANE", "lane"});
  }
  if (any_of(steps, [](const Step& step) { return step.request.nice != 0; })) {
    columns.push_back({"NICE", "nice"});
  }
  if (with_ended) columns.push_back({"EXIT", "exit_status"});
  columns.push_back({"REASON", "reason"});
  return columns;
}

}  // namespace steplace
