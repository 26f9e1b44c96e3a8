#include "cli/commands/history/usage.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "common/base/lists.hpp"

namespace steplace {
namespace {

enum class Stage { unborn, depending, waiting, starting, running, over };

struct Move {
  Micros time = 0;
  std::size_t step = 0;
  Stage to = Stage::unborn;

  bool operator<(const Move& other) const {
    return std::tie(time, step, to) < std::tie(other.time, other.step, other.to);
  }
};

/// When the steps that `step` names had all ended, or started if it only needs their nodes.
Micros ready_time(const Step& step, const std::vector<Step>& steps, Micros until) {
  Micros ready = 0;
  for (const Link& link : step.progress.links) {
    if (!link.resolved) return until;
    for (const Ticket ticket : link.targets) {
      const auto target = std::ranges::lower_bound(steps, ticket, {}, &Step::ticket);
      if (target == steps.end() || target->ticket != ticket) continue;
      const Times times(*target, until);
      if (link.kind != LinkKind::share)
        ready = std::max(ready, link.is_dependency() ? times.ended : times.started);
    }
  }
  return ready;
}

std::vector<Move> moves_of(const std::vector<Step>& steps, Micros until) {
  std::vector<Move> moves;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const Times times(steps[at], until);
    const Micros ready = std::clamp(ready_time(steps[at], steps, until), times.arrived, times.granted);
    if (times.arrived < ready) moves.push_back({times.arrived, at, Stage::depending});
    if (ready < times.granted) moves.push_back({ready, at, Stage::waiting});
    if (times.granted < times.started) moves.push_back({times.granted, at, Stage::starting});
    if (times.started < times.ended) moves.push_back({times.started, at, Stage::running});
    moves.push_back({times.ended, at, Stage::over});
  }
  std::sort(moves.begin(), moves.end());
  return moves;
}

/// How many steps and nodes are in each stage at one moment.
class Census {
 public:
  explicit Census(const Allocation& allocation) : allocation_(&allocation), nodes_(allocation.nodes.size()) {}

  /// `change` is 1 as the step enters the stage, and -1 as it leaves.
  void count(const Step& step, Stage stage, int change) {
    if (stage == Stage::unborn || stage == Stage::over) return;
    if (stage == Stage::depending) {
      depending_ += change;
      return;
    }
    LaneUse& lane = lanes_[step.request.lane];
    (lane.is_full() ? capped_ : unfitting_) -= lane.waiters;
    if (stage == Stage::waiting) {
      lane.waiters += change;
      if (change > 0) lane.cap = step.request.lane_cap;
    } else {
      for (const Run& run : step.progress.map) count(run, step, stage, change, lane);
    }
    (lane.is_full() ? capped_ : unfitting_) += lane.waiters;
  }

  [[nodiscard]] int waiters() const { return unfitting_ + capped_ + depending_; }

  [[nodiscard]] Idle cause(bool more_to_come) const {
    if (unfitting_ > 0) return Idle::no_fit;
    if (capped_ > 0) return Idle::lane_cap;
    if (depending_ > 0) return Idle::dependency;
    return more_to_come ? Idle::no_work : Idle::tail;
  }

  void add_to(Usage& usage, Micros span, Idle cause) const {
    const double seconds = static_cast<double>(span) / kSecond;
    usage.busy += seconds * busy_;
    usage.idle.at(static_cast<std::size_t>(Idle::starting)) += seconds * (taken_ - busy_);
    usage.idle.at(static_cast<std::size_t>(cause)) += seconds * (length(nodes_) - taken_);
    usage.cpus_asked += seconds * static_cast<double>(cpus_);
  }

 private:
  struct NodeUse {
    int takers = 0;
    int runners = 0;
    std::int64_t cpus = 0;
  };

  struct LaneUse {
    int cap = 0;
    int waiters = 0;
    std::map<NodeIndex, int> takers;

    [[nodiscard]] bool is_full() const { return cap > 0 && length(takers) >= cap; }
  };

  void count(const Run& run, const Step& step, Stage stage, int change, LaneUse& lane) {
    NodeUse& node = nodes_[run.node];
    const auto tally = [&](int sign) {
      taken_ += node.takers > 0 ? sign : 0;
      busy_ += node.runners > 0 ? sign : 0;
      cpus_ += sign * std::min<std::int64_t>(node.cpus, allocation_->nodes[run.node].resources.cpus);
    };
    tally(-1);
    node.takers += change;
    if (stage == Stage::running) {
      node.runners += change;
      node.cpus += std::int64_t{change} * run.tasks * step.request.demand.cpus_per_task;
    }
    tally(1);
    if (step.request.lane.empty()) return;
    lane.takers[run.node] += change;
    if (lane.takers[run.node] == 0) lane.takers.erase(run.node);
  }

  const Allocation* allocation_;
  std::vector<NodeUse> nodes_;
  std::map<std::string, LaneUse> lanes_;
  int unfitting_ = 0;
  int capped_ = 0;
  int depending_ = 0;
  int taken_ = 0;
  int busy_ = 0;
  std::int64_t cpus_ = 0;
};

}  // namespace

Times::Times(const Step& step, Micros until) {
  const Progress& progress = step.progress;
  arrived = std::min(progress.arrived, until);
  ended = std::max(arrived, progress.ended != 0 ? progress.ended : until);
  started = progress.started != 0 ? std::clamp(progress.started, arrived, ended) : ended;
  // Where Slurm picks the nodes there is no true grant: a step that takes long to start was pending.
  const bool was_granted =
      progress.granted != 0 && (step.request.picker == Picker::queue || started - progress.granted < kSecond);
  granted = was_granted ? std::clamp(progress.granted, arrived, started) : started;
}

Usage measure_usage(const Allocation& allocation, const std::vector<Step>& steps, Micros present) {
  Usage usage;
  if (steps.empty()) return usage;
  usage.from = INT64_MAX;
  usage.until = present;
  Micros last_arrival = 0;
  for (const Step& step : steps) {
    const Progress& progress = step.progress;
    usage.from = std::min(usage.from, progress.arrived);
    last_arrival = std::max(last_arrival, progress.arrived);
    usage.until =
        std::max({usage.until, progress.arrived, progress.granted, progress.started, progress.ended});
  }

  Census census(allocation);
  std::vector<Stage> stages(steps.size(), Stage::unborn);
  Micros time = usage.from;
  const auto pass_until = [&](Micros next) {
    if (next == time) return;
    const Spell spell{time, census.waiters(), census.cause(time < last_arrival)};
    census.add_to(usage, next - time, spell.cause);
    const Spell* last = usage.spells.empty() ? nullptr : &usage.spells.back();
    if (last == nullptr || last->waiters != spell.waiters || last->cause != spell.cause) {
      usage.spells.push_back(spell);
    }
    time = next;
  };
  for (const Move& move : moves_of(steps, usage.until)) {
    pass_until(move.time);
    census.count(steps[move.step], stages[move.step], -1);
    census.count(steps[move.step], stages[move.step] = move.to, 1);
  }
  pass_until(usage.until);

  const double seconds = static_cast<double>(usage.until - usage.from) / kSecond;
  usage.total = seconds * length(allocation.nodes);
  for (const Node& node : allocation.nodes) usage.cpus_total += seconds * node.resources.cpus;
  return usage;
}

}  // namespace steplace
