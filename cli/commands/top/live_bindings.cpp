#include "cli/commands/top/live_bindings.hpp"

#include <algorithm>
#include <tuple>

#include "cli/commands/report/findings.hpp"
#include "common/base/lists.hpp"
#include "common/host_list/host_list.hpp"

namespace steplace {
namespace {

constexpr Micros kPatience = 5 * kSecond;

}  // namespace

void LiveBindings::ask() {
  if (!is_asking()) asking_ = std::async(std::launch::async, [this] { return probe_.ask(kPatience, false); });
}

void LiveBindings::collect() {
  if (!is_asking() || asking_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
  answers_ = asking_.get();
  rows_.clear();
  findings_.clear();
  const auto add_finding = [&](const std::string& kind, const std::string& nodes,
                               const std::string& summary) {
    findings_.push_back({{"kind", kind}, {"nodes", nodes}, {"summary", summary}});
  };
  if (!answers_.unanswered.empty()) {
    add_finding("unanswered", fold_hosts(answers_.unanswered), answers_.trouble);
  }
  for (const auto& [name, node] : answers_.nodes) {
    for (const Rank& rank : node.ranks) {
      if (rank.job == job_) rows_.push_back({&node, &rank});
    }
  }
  for (const auto& [name, node] : answers_.nodes) {
    if (rows_.empty()) break;
    NodeCpus cpus(node.topology, parse_id_list(node.job_cpus));
    for (const Finding& finding : examine(node, cpus, job_)) add_finding(finding.kind, name, finding.summary);
  }
  std::stable_sort(rows_.begin(), rows_.end(), [](const Row& a, const Row& b) {
    return std::tie(a.rank->step, a.rank->rank) < std::tie(b.rank->step, b.rank->rank);
  });
  if_empty_ = answers_.nodes.empty() ? "No node has answered." : "No ranks are running.";
}

std::vector<Pane> LiveBindings::panes() const {
  const auto rank_row = [this](std::size_t at) {
    const auto [node, rank] = rows_[at];
    return Json{{"step", full_id(job_, rank->step)},
                {"rank", rank->rank == kUnknownRank ? Json() : Json(rank->rank)},
                {"node", node->node},
                {"pid", rank->pid},
                {"program", rank->program},
                {"cpus", rank->cpus_allowed},
                {"gpus", rank->gpus}};
  };
  std::vector<Column> columns{{"STEP", "step"}, {"RANK", "rank"},       {"NODE", "node"},
                              {"PID", "pid"},   {"PROGRAM", "program"}, {"CPUS_ALLOWED", "cpus"}};
  if (any_of(answers_.nodes, [](const auto& node) { return !node.second.job_gpus.empty(); }))
    columns.push_back({"GPUS", "gpus"});
  return {{'f',
           {{"FINDING", "kind"}, {"NODES", "nodes"}, {"WHAT", "summary"}},
           {findings_.size(), [this](std::size_t at) { return findings_[at]; }}},
          {'b', columns, {rows_.size(), rank_row}, if_empty_}};
}

}  // namespace steplace
