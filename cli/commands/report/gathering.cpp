#include "cli/commands/report/gathering.hpp"

#include <ranges>

#include "cli/commands/report/gpu_findings.hpp"
#include "common/base/in_parallel.hpp"
#include "common/base/lists.hpp"
#include "common/binding/choice.hpp"
#include "common/core/placement/amounts.hpp"
#include "common/core/queue/links.hpp"

namespace steplace {
namespace {

/// A step, and the pid of a rank's first process.
using Key = std::pair<int, int>;

bool runs_with_overlap(const Step& step) {
  const Request& request = step.request;
  return request.demand.overlap || request.shares_with_any || step.progress.crowds_in;
}

std::set<Key> keys_of(const NodeView* live, std::uint32_t job) {
  std::set<Key> keys;
  if (live == nullptr) return keys;
  for (const Rank& rank : live->ranks) {
    if (rank.job == job) keys.emplace(rank.step, rank.root);
  }
  return keys;
}

/// Adds a binding for each mask that `rank` has had, and leaves it with the last.
void trace(ReportedRank& rank, Binding binding, NodeCpus& cpus, std::vector<Binding>& bindings) {
  if (rank.sightings == nullptr) return bindings.push_back(binding);
  const Mask* const at_launch = binding.mask;
  for (const Sighting& sighting : *rank.sightings) {
    if (binding.mask != nullptr) bindings.emplace_back(binding).until = sighting.time;
    if (sighting.cpus_allowed.empty()) {
      rank.until = sighting.time;
      return;
    }
    binding.from = sighting.time;
    binding.moved =
        binding.launcher == 0 && (at_launch == nullptr || at_launch->text != sighting.cpus_allowed);
    binding.thread_binder = sighting.thread_binder;
    binding.is_by_hydra = sighting.is_by_hydra;
    rank.gpus = &sighting.gpus;
    binding.may_meet_others = true;
    rank.mask = binding.mask = &cpus.mask(sighting.cpus_allowed);
    rank.pid = sighting.pid;
    if (sighting.rank != kUnknownRank) rank.rank = binding.rank = sighting.rank;
  }
  bindings.push_back(binding);
}

/// A rank as it was in the end, for all of its life. Only what changed its variables can have made a mistake
/// within one step.
GpuRank gpu_rank_of(const ReportedRank& rank, Binding last) {
  last.from = rank.from;
  last.until = rank.until;
  GpuRank gpus{last, parse_id_list(*rank.gpus), {}, false, true};
  if (rank.sightings == nullptr) return gpus;
  for (const Sighting& sighting : *rank.sightings) {
    if (sighting.cpus_allowed.empty()) continue;
    gpus.has_moved = sighting.gpus != sighting.gpus_at_launch;
    gpus.may_share = sighting.may_share_gpus;
  }
  return gpus;
}

}  // namespace

/// A node's files in the ledger.
struct Report::NodeFiles {
  std::vector<TaskRecord> tasks;
  std::vector<Sighting> sightings;
  std::string topology;
  Devices devices;
};

struct Report::NodeHistory {
  std::vector<TaskRecord> tasks;
  /// A pid may come round again in a long batch step, so one key may have several lives.
  std::multimap<Key, const std::vector<Sighting>*> followed;
  /// The tasks that turned out to be wrappers of an mpirun.
  std::set<Key> wrappers;
  std::string job_cores;

  /// Sorts `sightings` into the lives of ranks, which are kept in `lives`.
  void follow(const std::vector<Sighting>& sightings, std::deque<std::vector<Sighting>>& lives) {
    std::map<Key, std::vector<Sighting>*> open;
    for (const Sighting& sighting : sightings) {
      const Key key{sighting.step, sighting.root};
      if (!open.contains(key) && sighting.cpus_allowed.empty()) continue;
      if (!open.contains(key)) followed.emplace(key, open[key] = &lives.emplace_back());
      if (sighting.launcher != 0) wrappers.emplace(sighting.step, sighting.task);
      if (!sighting.job_cores.empty()) job_cores = sighting.job_cores;
      open[key]->push_back(sighting);
      if (sighting.cpus_allowed.empty()) open.erase(key);
    }
  }

  [[nodiscard]] const std::vector<Sighting>* latest(const Key& key) const {
    const auto [first, end] = followed.equal_range(key);
    return first == end ? nullptr : std::prev(end)->second;
  }
};

Report::Report(const JobView& view, Answers& answers, const std::string& step_name)
    : view_(&view),
      expected_(view.state.allocation.nodes.size()),
      node_cpus_(expected_.size()),
      devices_(expected_.size()) {
  choose_steps(step_name);
  for (const auto& [name, seen] : answers.nodes) {
    has_live_ranks_ =
        has_live_ranks_ || any_of(seen.ranks, [&](const Rank& rank) { return rank.job == job(); });
  }
  if (view.folder) NodeRecords::refresh_all(*view.folder);
  // A thread's start is worth it for a large file, or for the round trips of many small ones.
  const std::size_t nodes = expected_.size();
  const std::size_t batch = ranks_.capacity() > 1000 * nodes ? 1 : 32;
  const bool reads_devices = has_gpus();
  const auto read_batch = [&](std::size_t number) {
    std::vector<NodeFiles> files(std::min(batch, nodes - number * batch));
    for (std::size_t at = 0; at < files.size() && view.folder; ++at) {
      const NodeRecords records(*view.folder, name_of(static_cast<NodeIndex>(number * batch + at)));
      files[at] = {records.tasks(), records.sightings(), records.topology_text(),
                   reads_devices ? records.devices() : Devices{}};
    }
    return files;
  };
  NodeIndex node = 0;
  in_parallel((nodes + batch - 1) / batch, read_batch, [&](std::vector<NodeFiles> some) {
    for (NodeFiles& files : some) {
      const auto live = answers.nodes.find(name_of(node));
      add_node(node++, live != answers.nodes.end() ? &live->second : nullptr, files);
    }
  });
  std::sort(ranks_.begin(), ranks_.end(), [](const ReportedRank& a, const ReportedRank& b) {
    return std::tie(a.step, a.rank, a.from, a.node, a.pid) < std::tie(b.step, b.rank, b.from, b.node, b.pid);
  });
  std::stable_partition(findings_.begin(), findings_.end(),
                        [](const auto& some) { return some.finding.is_fault; });
}

void Report::choose_steps(const std::string& step_name) {
  if (!step_name.empty()) chosen_.emplace();
  if (const auto special = parse_step_word(step_name); special && *special < 0) chosen_->insert(*special);
  bool is_known = step_name.empty() || !chosen_->empty();
  std::size_t tasks = 0;
  view_->for_each_step([&](Step&& step) {
    const Progress& progress = step.progress;
    const bool is_named = !step_name.empty() && is_called(step, step_name, job());
    is_known = is_known || is_named;
    parents_.insert(step.request.ancestors.begin(), step.request.ancestors.end());
    if (progress.id == kUnknown) return;
    if (is_named) chosen_->insert(progress.id);
    const StepFacts& facts = steps_[progress.id] = {.ticket = step.ticket,
                                                    .id = progress.id,
                                                    .has_ended = progress.phase == Phase::ended,
                                                    .runs_with_overlap = runs_with_overlap(step),
                                                    .from = progress.started,
                                                    .until = progress.ended != 0 ? progress.ended : INT64_MAX,
                                                    .name = step.request.name};
    if (!is_chosen(progress.id)) return;
    tasks += task_count(progress.map);
    for (const Run& share : shares(progress.map)) expected_[share.node].emplace_back(&facts, share.tasks);
  });
  if (!is_known) refuse_step_name(job(), step_name);
  ranks_.reserve(tasks + tasks / 16);
}

std::string Report::name_of_step(const ReportedRank& rank) const {
  if (const auto step = steps_.find(rank.step); step != steps_.end()) return step->second.name;
  return rank.step < 0 ? step_word(rank.step) : "";
}

IdSet Report::job_gpus(NodeIndex node) const {
  return parse_id_list(all_gpus(view_->state.allocation.nodes[node].gpus));
}

NodeCpus& Report::cpus_for(Topology topology, const IdSet& job_cpus) {
  for (NodeCpus& known : distinct_cpus_) {
    if (known.job() == job_cpus && known.topology() == topology) return known;
  }
  return distinct_cpus_.emplace_back(std::move(topology), job_cpus);
}

void Report::add_node(NodeIndex node, NodeView* live, NodeFiles& files) {
  NodeHistory history{std::move(files.tasks)};
  history.follow(files.sightings, sightings_);
  std::unordered_map<int, int> recorded;
  for (const TaskRecord& task : history.tasks) {
    ++recorded[task.step];
    if (!task.job_cores.empty()) history.job_cores = task.job_cores;
  }
  if (any_of(expected_[node], [&](const auto& share) {
        const auto& [step, tasks] = share;
        return (live == nullptr || step->has_ended) && recorded[step->id] < tasks;
      })) {
    not_recorded_.push_back(name_of(node));
  }

  devices_[node] = live != nullptr ? live->devices : std::move(files.devices);
  if (live != nullptr) {
    node_cpus_[node] = &cpus_for(live->topology, parse_id_list(live->job_cpus));
    add_live(node, *live, *node_cpus_[node], history);
  } else if (!history.tasks.empty() || !history.followed.empty()) {
    NodeCpus*& cpus = recorded_cpus_[{files.topology, history.job_cores}];
    if (cpus == nullptr) {
      const Topology topology = parse_topology(files.topology).value_or(Topology{});
      const bool knows_cores = !topology.empty() && !history.job_cores.empty();
      cpus = &cpus_for(
          topology,
          ids_of(knows_cores ? cpus_of_cores(topology, parse_id_list(history.job_cores)) : topology));
    }
    node_cpus_[node] = cpus;
  } else {
    return;
  }
  add_recorded(node, live, *node_cpus_[node], history);
  add_crowding(node, history);
  add_confinements(node, *node_cpus_[node], history);
}

void Report::add_live(NodeIndex node, NodeView& live, NodeCpus& cpus, const NodeHistory& history) {
  std::map<Key, const TaskRecord*> launches;
  IdSet steps;
  for (const Rank& rank : live.ranks) steps.insert(rank.step);
  for (const TaskRecord& task : history.tasks) {
    if (steps.contains(task.step)) launches[{task.step, task.pid}] = &task;
  }
  for (Rank& rank : live.ranks) {
    if (rank.job != job()) continue;
    const Key key{rank.step, rank.root};
    const auto* sightings = history.latest(key);
    if (const auto launch = launches.find(key); launch != launches.end()) {
      rank.rank = launch->second->rank;
      rank.cpus_at_launch = launch->second->cpus_allowed;
    }
    if (!is_chosen(rank.step)) continue;
    ranks_.push_back({rank.step, rank.rank, rank.pid, rank.launcher, node, &cpus.mask(rank.cpus_allowed),
                      &rank.mems_allowed, &rank.gpus, &rank, sightings});
  }
  if (has_live_ranks_) add_findings(node, examine(live, cpus, job()));
}

void Report::add_recorded(NodeIndex node, const NodeView* live, NodeCpus& cpus, const NodeHistory& history) {
  const std::set<Key> present = keys_of(live, job());
  std::vector<Binding> bindings;
  bindings.reserve(history.tasks.size());
  std::vector<GpuRank> gpu_ranks;
  // `binding` has the rank's first mask, if that is known.
  const auto add_life = [&](const Binding& binding, const Key& key, const std::string& mems,
                            const std::string& gpus, const std::vector<Sighting>* sightings, bool is_shown) {
    ReportedRank rank{binding.step,
                      binding.rank,
                      binding.pid,
                      binding.launcher,
                      node,
                      binding.mask,
                      &*texts_.insert(mems).first,
                      &*texts_.insert(gpus).first,
                      nullptr,
                      sightings,
                      binding.from,
                      binding.until};
    trace(rank, binding, cpus, bindings);
    if (!rank.gpus->empty() && binding.works) gpu_ranks.push_back(gpu_rank_of(rank, bindings.back()));
    if (is_shown && is_chosen(rank.step) && !present.contains(key)) ranks_.push_back(rank);
  };

  std::set<const std::vector<Sighting>*> of_tasks;
  for (const TaskRecord& task : history.tasks) {
    const Key key{task.step, task.pid};
    const auto found = steps_.find(task.step);
    const auto* sightings = history.latest(key);
    if (sightings != nullptr) of_tasks.insert(sightings);
    if (found == steps_.end() || task.no_rank || history.wrappers.contains(key)) continue;
    const StepFacts& step = found->second;
    add_life({.job = job(),
              .step = task.step,
              .rank = task.rank,
              .pid = task.pid,
              .mask = &cpus.mask(task.cpus_allowed),
              .from = step.from,
              .until = step.until,
              .may_meet_others = step.runs_with_overlap,
              .works = !parents_.contains(step.ticket)},
             key, task.mems_allowed, task.gpus, sightings, live == nullptr || step.has_ended);
  }
  for (const auto& [key, sightings] : history.followed) {
    if (of_tasks.contains(sightings)) continue;
    const Sighting& first = sightings->front();
    const auto step = steps_.find(first.step);
    add_life({.job = job(),
              .step = first.step,
              .rank = first.rank,
              .pid = first.pid,
              .launcher = first.launcher,
              .from = first.time,
              .until = step != steps_.end() ? step->second.until : INT64_MAX},
             key, first.mems_allowed, first.gpus, sightings, true);
  }

  add_past(node, examine_records(bindings, cpus));
  if (!gpu_ranks.empty())
    add_past(node, examine_recorded_gpus(std::move(gpu_ranks), {job_gpus(node), &devices_[node], &cpus}));
}

void Report::add_crowding(NodeIndex node, const NodeHistory& history) {
  std::deque<Binding> bindings;
  std::map<int, std::pair<Ranks, const Sighting*>> by_step;
  for (const auto& [key, sightings] : history.followed) {
    const Sighting& worst = *std::ranges::max_element(*sightings, {}, &Sighting::crowded_threads);
    if (worst.crowded_threads == 0) continue;
    auto& [ranks, first] = by_step[worst.step];
    ranks.push_back(&bindings.emplace_back(Binding{.job = job(),
                                                   .step = worst.step,
                                                   .rank = worst.rank,
                                                   .pid = worst.pid,
                                                   .launcher = worst.launcher,
                                                   .thread_binder = worst.thread_binder,
                                                   .is_by_hydra = worst.is_by_hydra}));
    if (first == nullptr) first = &worst;
  }
  for (const auto& [ranks, first] : std::views::values(by_step)) {
    add_past(node, {past_crowding_of(ranks, first->crowded_threads, parse_id_list(first->crowded_cpus))});
  }
}

void Report::add_past(NodeIndex node, std::vector<Finding> findings) {
  // What is still so has been told.
  for (auto told = findings_.rbegin(); !findings.empty() && told != findings_.rend() && told->node == node;
       ++told) {
    std::erase_if(findings, [&](const Finding& past) {
      return past.kind == told->finding.kind && past.steps == told->finding.steps;
    });
  }
  add_findings(node, std::move(findings));
}

void Report::add_confinements(NodeIndex node, NodeCpus& cpus, const NodeHistory& history) {
  std::deque<Binding> bindings;
  std::map<int, std::pair<std::vector<const Binding*>, IdSet>> by_step;
  for (const auto& [key, sightings] : history.followed) {
    for (const Sighting& some : *sightings) {
      if (some.escaped_to.empty()) continue;
      auto& [ranks, escaped_to] = by_step[some.step];
      ranks.push_back(&bindings.emplace_back(
          Binding{job(), some.step, some.rank, some.root, some.launcher, &cpus.mask(some.cpus_allowed)}));
      add_all(escaped_to, parse_id_list(some.escaped_to));
    }
  }
  for (const auto& [step, escape] : by_step) {
    add_findings(node, {confinement_of(escape.first, escape.second)});
  }
}

void Report::add_findings(NodeIndex node, std::vector<Finding> findings) {
  for (Finding& finding : findings) {
    if (!chosen_ || meet(finding.steps, *chosen_)) findings_.push_back({node, std::move(finding)});
  }
}

}  // namespace steplace
