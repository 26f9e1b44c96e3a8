#pragma once

// Joins what the nodes say now with what the ledger has recorded.

#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "cli/commands/report/findings.hpp"
#include "cli/job/view.hpp"
#include "cli/probe/probe.hpp"
#include "common/binding/records.hpp"

namespace steplace {

/// One rank. A report may have a million, so it points to what they share.
struct ReportedRank {
  int step = 0;
  int rank = 0;
  int pid = 0;
  int launcher = 0;
  NodeIndex node = 0;
  const Mask* mask = nullptr;
  const std::string* mems_allowed = nullptr;
  const std::string* gpus = nullptr;
  /// Null for a recorded one.
  const Rank* live = nullptr;
  /// Null unless the follower saw something of it.
  const std::vector<Sighting>* sightings = nullptr;
  /// When it ran, as far as is known.
  Micros from = 0;
  Micros until = INT64_MAX;
};

struct NodeFinding {
  NodeIndex node = 0;
  Finding finding;
};

class Report {
 public:
  /// `step_name` is empty for all steps. `view` and `answers` must outlive the report.
  Report(const JobView& view, Answers& answers, const std::string& step_name);

  [[nodiscard]] std::uint32_t job() const { return view_->state.allocation.job; }
  [[nodiscard]] const std::string& name_of(NodeIndex node) const {
    return view_->state.allocation.nodes[node].name;
  }
  [[nodiscard]] std::string id_of(int step) const { return full_id(job(), step); }
  [[nodiscard]] std::string name_of_step(const ReportedRank& rank) const;
  /// Null for a node that has no ranks and did not answer.
  [[nodiscard]] const NodeCpus* cpus_of(NodeIndex node) const { return node_cpus_[node]; }
  /// Empty unless the job has GPUs there.
  [[nodiscard]] const Devices& devices_of(NodeIndex node) const { return devices_[node]; }
  [[nodiscard]] IdSet job_gpus(NodeIndex node) const;
  [[nodiscard]] bool has_gpus() const { return view_->state.allocation.has_gpus(); }
  [[nodiscard]] int node_count() const { return static_cast<int>(node_cpus_.size()); }

  /// By step, then rank.
  [[nodiscard]] const std::vector<ReportedRank>& ranks() const { return ranks_; }
  /// The faults first.
  [[nodiscard]] const std::vector<NodeFinding>& findings() const { return findings_; }
  /// The nodes that lack the records of some tasks that have ended.
  [[nodiscard]] const std::vector<std::string>& not_recorded() const { return not_recorded_; }

 private:
  /// What is kept of a step. There may be a hundred thousand.
  struct StepFacts {
    Ticket ticket = kNobody;
    int id = 0;
    bool has_ended = false;
    bool runs_with_overlap = false;
    Micros from = 0;
    Micros until = INT64_MAX;
    std::string name;
  };
  struct NodeFiles;
  struct NodeHistory;

  void choose_steps(const std::string& step_name);
  [[nodiscard]] bool is_chosen(int step) const { return !chosen_ || chosen_->contains(step); }
  NodeCpus& cpus_for(Topology topology, const IdSet& job_cpus);
  void add_node(NodeIndex node, NodeView* live, NodeFiles& files);
  void add_live(NodeIndex node, NodeView& live, NodeCpus& cpus, const NodeHistory& history);
  void add_recorded(NodeIndex node, const NodeView* live, NodeCpus& cpus, const NodeHistory& history);
  void add_past(NodeIndex node, std::vector<Finding> findings);
  void add_crowding(NodeIndex node, const NodeHistory& history);
  void add_confinements(NodeIndex node, NodeCpus& cpus, const NodeHistory& history);
  void add_findings(NodeIndex node, std::vector<Finding> findings);

  const JobView* view_;
  /// Those that have an id, by that.
  std::unordered_map<int, StepFacts> steps_;
  std::set<Ticket> parents_;
  std::optional<IdSet> chosen_;
  /// For each node, the chosen steps that have tasks there, and how many.
  std::vector<std::vector<std::pair<const StepFacts*, int>>> expected_;
  bool has_live_ranks_ = false;

  std::deque<NodeCpus> distinct_cpus_;
  /// By the text of a topology and of the job's cores.
  std::map<std::pair<std::string, std::string>, NodeCpus*> recorded_cpus_;
  std::vector<NodeCpus*> node_cpus_;
  std::vector<Devices> devices_;
  std::set<std::string> texts_;
  std::deque<std::vector<Sighting>> sightings_;
  std::vector<ReportedRank> ranks_;
  std::vector<NodeFinding> findings_;
  std::vector<std::string> not_recorded_;
};

}  // namespace steplace
