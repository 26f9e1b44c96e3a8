#include <set>

#include "cli/command.hpp"
#include "cli/job_view.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/binding/findings.hpp"
#include "common/slurm/host_list.hpp"

namespace steplace {
namespace {

struct ReportOptions {
  std::string target;
  bool json = false;
};

/// Gathers the records of a job's nodes.
class Report {
 public:
  Report(const JobView& view, std::vector<Step> steps) : view_(&view), steps_(std::move(steps)) {
    for (const Step& step : steps_) {
      if (step.progress.id == kUnknown) continue;
      by_id_[step.progress.id] = &step;
      for (const Run& share : shares(step.progress.map)) expected_[share.node] += share.tasks;
    }
  }

  Json document() {
    for (const auto& [node, tasks] : expected_) add_node(view_->state.allocation.nodes[node].name, tasks);
    Json result = document_for(job());
    result["unanswered"] = unanswered_;
    Json& tasks = result["tasks"] = Json::array();
    for (auto& [key, task] : tasks_) tasks.push_back(std::move(task));
    result["findings"] = findings_;
    return result;
  }

 private:
  [[nodiscard]] std::uint32_t job() const { return view_->state.allocation.job; }

  void add_node(const std::string& node, int expected) {
    const NodeRecords records(view_->folder, node);
    std::vector<PlacedTask> placed;
    for (TaskRecord& record : view_->folder.empty() ? std::vector<TaskRecord>{} : records.tasks()) {
      const auto step = by_id_.find(record.step);
      if (step == by_id_.end()) continue;
      const Progress& progress = step->second->progress;
      placed.push_back(
          {std::move(record), progress.started, progress.ended != 0 ? progress.ended : INT64_MAX});
    }
    if (length(placed) < expected) unanswered_.push_back(node);
    if (placed.empty()) return;

    const Topology topology = records.topology().value_or(Topology{});
    std::map<std::string, Json> hardware;
    for (const PlacedTask& task : placed) {
      const auto [parts, is_new] = hardware.try_emplace(task.record.cpus_allowed);
      if (is_new) parts->second = describe_hardware(topology, task.record.cpus_allowed);
      add_task(task.record, node, parts->second);
    }
    for (const Overlap& overlap : find_overlaps(placed)) add_finding(overlap, node);
  }

  static Json describe_hardware(const Topology& topology, const std::string& mask) {
    const IdSet cpus = parse_id_list(mask);
    const auto list = [&](int Cpu::*part) { return format_id_list(parts_of(topology, cpus, part)); };
    return {{"cores", list(&Cpu::core)}, {"sockets", list(&Cpu::socket)}, {"numa_nodes", list(&Cpu::numa)}};
  }

  void add_task(const TaskRecord& record, const std::string& node, const Json& hardware) {
    Json task{{"step", full_id(job(), record.step)},
              {"name", by_id_.at(record.step)->request.name},
              {"rank", record.rank},
              {"node", node},
              {"pid", record.pid},
              {"cpus_allowed", record.cpus_allowed},
              {"mems_allowed", record.mems_allowed},
              {"source", "recorded"}};
    task.update(hardware);
    tasks_.emplace(std::pair(record.step, record.rank), std::move(task));
  }

  void add_finding(const Overlap& overlap, const std::string& node) {
    std::vector<std::string> ranks;
    for (const TaskRecord& task : overlap.tasks) {
      ranks.push_back(formatted("rank {} of {}", task.rank, full_id(job(), task.step)));
    }
    findings_.push_back(
        {{"kind", "overlap"},
         {"node", node},
         {"message", formatted("{} had only CPU {} between them", enumerate(ranks), overlap.cpus)}});
  }

  const JobView* view_;
  std::vector<Step> steps_;
  std::map<int, const Step*> by_id_;
  std::map<NodeIndex, int> expected_;
  std::multimap<std::pair<int, int>, Json> tasks_;
  std::vector<std::string> unanswered_;
  Json findings_ = Json::array();
};

int run_report(const ReportOptions& options) {
  const Target target = find_target(options.target);
  const JobView view = view_job(target);
  const Json document = Report(view, view.steps(target.step, true)).document();
  if (options.json) {
    print_json(document);
    return 0;
  }

  if (document["tasks"].empty()) {
    print_line(
        formatted("Job {} has no recorded tasks. Those of steps that start after --track-steps, or any other "
                  "steplace option, are recorded.",
                  target.job));
  } else {
    print_table({{"STEP", "step"},
                 {"NAME", "name"},
                 {"RANK", "rank"},
                 {"NODE", "node"},
                 {"PID", "pid"},
                 {"CPUS_ALLOWED", "cpus_allowed"},
                 {"CORES", "cores"},
                 {"SOCKETS", "sockets"},
                 {"NUMA", "numa_nodes"},
                 {"MEMS_ALLOWED", "mems_allowed"}},
                document["tasks"]);
  }
  if (!document["unanswered"].empty()) {
    print_line(
        formatted("Not recorded: tasks on {}. They have not started, started before the job had a ledger, or "
                  "could not write to it.",
                  fold_hosts(document["unanswered"])));
  }
  for (const Json& finding : document["findings"]) {
    print_line(formatted("{} on {}: {}", finding["kind"].get<std::string>(),
                         finding["node"].get<std::string>(), finding["message"].get<std::string>()));
  }
  return 0;
}

Command describe_command() {
  const auto options = std::make_shared<ReportOptions>();
  return {.name = "report",
          .group = Group::see,
          .help = "Show each task's Cpus_allowed, as cores, sockets and NUMA nodes",
          .examples = {"steplace report", "steplace report 4711.2 --json"},
          .parameters = {job_parameter(options->target), json_parameter(options->json)},
          .run = calling(run_report, options)};
}

const Registration kRegistration(describe_command);

}  // namespace
}  // namespace steplace
