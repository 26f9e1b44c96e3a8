// Thousands of random jobs against the scheduler. The judge shares no code with the rules that it checks;
// only to check the order of the queue does it ask the scheduler whether a waiter would fit.

#include <set>

#include "common/base/lists.hpp"
#include "common/core/queue/explain.hpp"
#include "common/core/queue/links.hpp"
#include "tests/unit/simulation.hpp"

namespace steplace {
namespace {

// The sanitizers make a job twenty times as slow.
#ifdef __SANITIZE_ADDRESS__
constexpr int kJobs = 300;
#else
constexpr int kJobs = 3000;
#endif

/// How often each thing that is judged has happened.
struct Counts {
  int grants = 0;
  int reservations = 0;
  /// Grants of the last CPU, megabyte or GPU of a node, where another step has some too.
  int last_cpus = 0;
  int last_memory = 0;
  int last_gpus = 0;
  int starts_after_a_lapse = 0;
  int starts_after_starting_over = 0;
  int grants_after_a_loss = 0;
  int refusals_for_a_loss = 0;
};

/// CPUs, memory and GPUs. The simulation has one thread a core, and only some of srun's ways to ask for
/// these.
struct Load {
  std::int64_t cpus = 0;
  std::int64_t memory = 0;
  std::int64_t gpus = 0;

  Load operator+(const Load& more) const {
    return {cpus + more.cpus, memory + more.memory, gpus + more.gpus};
  }
};

Load capacity_of(const Node& node) {
  return {node.resources.cpus, node.resources.memory_mb, node.resources.gres.at("gpu")};
}

/// What so many of the step's tasks use.
Load need_of(const Step& step, std::int64_t tasks) {
  const Demand& demand = step.request.demand;
  return {tasks * demand.cpus_per_task, demand.memory_per_node, demand.gres_per_task.empty() ? 0 : tasks};
}

/// What Slurm sets aside for them, unless the step has --overlap.
Load booking_of(const Step& step, std::int64_t tasks, const Load& capacity) {
  Load load = need_of(step, tasks);
  if (step.request.demand.all_cpus) load.cpus = std::max(load.cpus, capacity.cpus);
  if (step.request.demand.all_gres) load.gpus = capacity.gpus;
  return load;
}

std::string excess_of(const Load& load, const Load& capacity) {
  if (load.cpus > capacity.cpus) return "too many CPUs";
  if (load.memory > capacity.memory) return "too much memory";
  return load.gpus > capacity.gpus ? "too many GPUs" : "";
}

int tasks_on(const Step& step, NodeIndex node) {
  int tasks = 0;
  for (const auto& run : step.progress.map) tasks += run.node == node ? run.tasks : 0;
  return tasks;
}

bool takes_nothing(const Step& step) {
  return step.request.demand.overlap || step.request.shares_with_any;
}

bool has_no_relations(const Step& step) {
  return step.request.ancestors.empty() && step.progress.links.empty() && !step.progress.crowds_in;
}

class Judge {
 public:
  Judge(const Policy& policy, Counts& counts) : policy_(&policy), counts_(&counts) {}

  /// The first fault in the state after `changes`, or nothing.
  std::string inspect(const Changes& changes) {
    state_ = &changes.state();
    std::string fault;
    for (const auto& [event, step] : changes.entries()) {
      if (event == Event::arrived) all_[step.ticket] = step;
      if (event != Event::ended) all_[step.ticket].progress = step.progress;
      if (fault.empty()) fault = follow_mishaps(event, step);
      if (event == Event::granted && fault.empty()) fault = judge_grant(step);
    }
    return fault.empty() ? judge_waiters(changes) : fault;
  }

 private:
  std::string follow_mishaps(Event event, const Step& step) {
    const Ticket ticket = step.ticket;
    lost_.insert(step.progress.lost_nodes.begin(), step.progress.lost_nodes.end());
    if (event == Event::lapsed) {
      stopped_.insert(ticket);
      lapsed_.insert(ticket);
    } else if (event == Event::resumed) {
      stopped_.erase(ticket);
    } else if (event == Event::arrived) {
      const auto [first, is_new] = tickets_.try_emplace(step.request.owner.process.pid, ticket);
      if (first->second != ticket) return formatted("{} lost its place as it started over", first->second);
      if (!is_new) started_over_.insert(ticket);
    } else if (event == Event::started) {
      counts_->starts_after_a_lapse += lapsed_.contains(ticket) ? 1 : 0;
      counts_->starts_after_starting_over += started_over_.contains(ticket) ? 1 : 0;
    } else if (event == Event::ended) {
      counts_->refusals_for_a_loss += says(step.progress.refusal, "has lost") ? 1 : 0;
    }
    return "";
  }

  [[nodiscard]] bool is_lost(NodeIndex node) const {
    return lost_.contains(state_->allocation.nodes[node].name);
  }

  [[nodiscard]] std::vector<const Step*> line_of(const Step& step) const {
    std::vector<const Step*> line{&step};
    for (const Ticket ticket : step.request.ancestors) line.push_back(&all_.at(ticket));
    return line;
  }

  [[nodiscard]] bool may_meet(const Step& one, const Step& other, NodeIndex node) const {
    if (!one.request.exclusive && !other.request.exclusive) return true;
    if (one.request.shares_with_any || other.request.shares_with_any) return true;
    if (one.descends_from(other) || other.descends_from(one)) return true;
    return have_agreed(one, other, node);
  }

  [[nodiscard]] bool have_agreed(const Step& one, const Step& other, NodeIndex node) const {
    const auto asks_for = [&](const Step& a, const Step& b) {
      const auto is_at_or_under_b = [&](const auto& entry) {
        const Step& fellow = entry.second;
        return (fellow.ticket == a.progress.hub || fellow.progress.hub == a.progress.hub) &&
               (fellow.ticket == b.ticket || fellow.descends_from(b));
      };
      const bool joined = a.progress.meeting_node == node && any_of(all_, is_at_or_under_b);
      return a.ticket != b.ticket && (joined || a.links_to(LinkKind::share, b.ticket));
    };
    return any_of(line_of(one), [&](const Step* a) {
      return any_of(line_of(other), [&](const Step* b) { return asks_for(*a, *b) || asks_for(*b, *a); });
    });
  }

  std::string judge_nodes(const Step& step) {
    counts_->grants_after_a_loss += lost_.empty() ? 0 : 1;
    if (stopped_.contains(step.ticket)) return formatted("{} got nodes while it was stopped", step.ticket);
    for (const NodeIndex node : nodes_of(step.progress.map)) {
      const std::string fault = is_lost(node) ? "a lost node" : judge_resources(step, node);
      if (!fault.empty()) return formatted("{} got {}: n{}", step.ticket, fault, node + 1);
    }
    return "";
  }

  std::string judge_grant(const Step& step) {
    ++counts_->grants;
    if (auto fault = judge_nodes(step); !fault.empty()) return fault;
    const auto nodes = nodes_of(step.progress.map);
    std::set<NodeIndex> lane_nodes(nodes.begin(), nodes.end());
    for (const auto& [ticket, other] : state_->steps) {
      if (ticket == step.ticket || other.waits() ||
          other.progress.nodes_granted_before > step.progress.nodes_granted_before) {
        continue;
      }
      for (const NodeIndex node : nodes_of(other.progress.map)) {
        if (contains(nodes, node) && !may_meet(step, other, node)) {
          return formatted("breach by {}", step.ticket);
        }
        if (other.request.lane == step.request.lane && !other.request.shares_with_any) {
          lane_nodes.insert(node);
        }
      }
      if (step.links_to(LinkKind::after, ticket) || step.links_to(LinkKind::after_ok, ticket)) {
        return "ran too soon";
      }
    }
    if (step.request.lane_cap > 0 && length(lane_nodes) > step.request.lane_cap) return "lane over its cap";
    return judge_map(step);
  }

  /// The steps that had some of `node` before `step`. A child lives off what its ancestors have.
  [[nodiscard]] std::vector<const Step*> neighbours_of(const Step& step, NodeIndex node) const {
    std::vector<const Step*> found;
    for (const auto& [ticket, other] : state_->steps) {
      if (tasks_on(other, node) > 0 &&
          other.progress.nodes_granted_before < step.progress.nodes_granted_before && !takes_nothing(other) &&
          !step.descends_from(other)) {
        found.push_back(&other);
      }
    }
    return found;
  }

  static bool are_of_one_family(const Step& one, const Step& other) {
    const auto hub_of = [](const Step& step) {
      return step.progress.hub != kNobody ? step.progress.hub : step.ticket;
    };
    return hub_of(one) == hub_of(other) || any_of(one.request.ancestors, [&](Ticket ticket) {
             return contains(other.request.ancestors, ticket);
           });
  }

  std::string judge_resources(const Step& step, NodeIndex node) {
    const Load capacity = capacity_of(state_->allocation.nodes[node]);
    const int tasks = tasks_on(step, node);
    const Load own = need_of(step, tasks);
    if (takes_nothing(step)) return excess_of(own, capacity);

    // Slurm gives a step that overlaps the node's first GPUs, whoever has them.
    const auto gets_first_gpus = [](const Step& some) {
      return some.progress.crowds_in || some.request.demand.forced;
    };
    Load used;
    Load booked = booking_of(step, tasks, capacity);
    for (const Step* other : neighbours_of(step, node)) {
      Load theirs = need_of(*other, tasks_on(*other, node));
      if (have_agreed(step, *other, node)) theirs = {.cpus = theirs.cpus};
      if (are_of_one_family(step, *other)) theirs.memory = 0;
      if (own.gpus > 0 && theirs.gpus > 0 && (gets_first_gpus(step) || gets_first_gpus(*other)))
        return "another's GPU";
      used = used + theirs;
      if (!other->progress.crowds_in) booked = booked + booking_of(*other, tasks_on(*other, node), capacity);
    }
    // A joiner's rank 0 starts even if other steps use all of the CPUs and the memory.
    if (node == step.progress.meeting_node && tasks == 1) used = {.gpus = used.gpus};
    const auto takes_last = [&](std::int64_t Load::* amount) {
      return own.*amount > 0 && used.*amount > 0 && own.*amount + used.*amount == capacity.*amount ? 1 : 0;
    };
    counts_->last_cpus += takes_last(&Load::cpus);
    counts_->last_memory += takes_last(&Load::memory);
    counts_->last_gpus += takes_last(&Load::gpus);
    // What others have too much of is no concern of a step that needs none.
    if (own.gpus == 0) used.gpus = 0;
    if (own.memory == 0) used.memory = 0;
    const std::string fault = excess_of(own + used, capacity);
    return fault.empty() && !step.progress.crowds_in ? excess_of(booked, capacity) : fault;
  }

  /// Whether a waiter for one task anywhere surely fits on `node`.
  [[nodiscard]] bool has_room(const Step& step, NodeIndex node) const {
    const Load capacity = capacity_of(state_->allocation.nodes[node]);
    Load booked = booking_of(step, 1, capacity);
    for (const auto& [ticket, other] : state_->steps) {
      if (tasks_on(other, node) == 0) continue;
      if (step.request.exclusive || other.request.exclusive || other.request.demand.forced ||
          !has_no_relations(other))
        return false;
      if (!takes_nothing(other)) booked = booked + booking_of(other, tasks_on(other, node), capacity);
    }
    return !is_lost(node) && excess_of(booked, capacity).empty();
  }

  [[nodiscard]] bool surely_fits(const Step& step) const {
    const PlacementSpec& spec = step.request.spec;
    const bool goes_anywhere = spec.rule != Rule::pack && spec.map.empty() && spec.required.empty() &&
                               spec.excluded.empty() && spec.rank0.empty();
    if (!goes_anywhere || spec.tasks != 1 || !has_no_relations(step) || step.request.lane_cap > 0 ||
        step.request.demand.forced)
      return false;
    for (NodeIndex node = 0; node < length(state_->allocation.nodes); ++node) {
      if (has_room(step, node)) return true;
    }
    return false;
  }

  static std::string judge_map(const Step& step) {
    const auto nodes = nodes_of(step.progress.map);
    const PlacementSpec& spec = step.request.spec;
    if (spec.tasks > 0 && task_count(step.progress.map) != spec.tasks) return "wrong task count";
    if (!spec.rank0.empty() && !contains(spec.rank0, nodes[0])) return "rank 0 astray";
    if (step.has_link(LinkKind::join) && nodes[0] != step.progress.meeting_node) return "joiner astray";
    if (any_of(spec.excluded, [&](NodeIndex node) { return contains(nodes, node); })) {
      return "excluded node used";
    }
    return "";
  }

  /// A waiter whose nodes are free may wait only for the first step, once that has been overtaken enough.
  std::string judge_waiters(const Changes& changes) {
    const NodeOccupancy occupancy(*state_, changes.time());
    const Step* first = state_->find(state_->first);
    for (const auto& [ticket, step] : state_->steps) {
      if (!step.waits()) continue;
      if (explain(*state_, occupancy, step).cause.empty())
        return formatted("{} waits without a reason", ticket);
      if (stopped_.contains(ticket) || open_link(*state_, step) != nullptr) continue;
      if (!surely_fits(step) && !place_in_lane(occupancy, step, occupancy.offers(step))) continue;
      ++counts_->reservations;
      if (step.request.shares_with_any && step.request.lane_cap == 0) {
        return "a step that shares with any waits";
      }
      if (first == nullptr || first == &step) return formatted("{} waits beside idle nodes", ticket);
      const auto overtaken = state_->nodes_granted - first->progress.nodes_granted_when_first;
      if (policy_->backfill && overtaken < 2 * std::ssize(state_->allocation.nodes)) {
        return "nodes kept too soon";
      }
    }
    return "";
  }

  const Policy* policy_;
  Counts* counts_;
  const State* state_ = nullptr;
  std::map<Ticket, Step> all_;
  /// By the pid of the srun.
  std::map<int, Ticket> tickets_;
  std::set<Ticket> stopped_;
  std::set<Ticket> lapsed_;
  std::set<Ticket> started_over_;
  std::set<std::string> lost_;
};

std::string describe_waiters(const State& state) {
  std::string text;
  const NodeOccupancy occupancy(state, 0);
  for (const auto& [ticket, step] : state.steps) {
    text += formatted("\n{} {} parent {} lane {}:{}: {}", ticket, state.label(step),
                      step.request.ancestors.empty() ? 0 : step.request.ancestors[0], step.request.lane,
                      step.request.lane_cap,
                      step.waits() ? explain(state, occupancy, step).summary() : text_of(step.progress.map));
  }
  return text;
}

TEST(SchedulerProperty, NoBreachNoDeadlockAndNoIdleNodeAgainstThePolicy) {
  Counts counts;
  for (int seed = 0; seed < kJobs; ++seed) {
    Simulation job(seed, 25, seed % 5 == 0);
    Judge judge(job.policy(), counts);
    const State* last = nullptr;
    const bool finished = job.run([&](const Changes& changes) {
      last = &changes.state();
      ASSERT_EQ(judge.inspect(changes), "") << "seed " << seed << describe_waiters(*last);
    });
    ASSERT_FALSE(HasFatalFailure());
    ASSERT_TRUE(finished) << "deadlock with seed " << seed << describe_waiters(*last);
  }
  EXPECT_GT(counts.grants, 10 * kJobs);
  EXPECT_GT(counts.reservations, kJobs / 3);
  EXPECT_GT(counts.last_cpus, kJobs);
  EXPECT_GT(counts.last_memory, kJobs / 3);
  EXPECT_GT(counts.last_gpus, kJobs / 6);
  EXPECT_GT(counts.starts_after_a_lapse, kJobs / 2);
  EXPECT_GT(counts.starts_after_starting_over, kJobs / 2);
  EXPECT_GT(counts.grants_after_a_loss, kJobs);
  EXPECT_GT(counts.refusals_for_a_loss, kJobs / 3);
}

TEST(Scheduler, RefusesAStepWhoseGrantLapsesOnALostNode) {
  State state{allocation_of({2, 2})};
  Changes granting(state, 1);
  Request wide{.owner = {{"host", 1, 1}}, .picker = Picker::queue};
  wide.spec.tasks = wide.spec.min_nodes = 2;
  const Ticket ticket = arrive(granting, wide);
  schedule(granting, {});

  Changes losing(state, 2);
  losing.lose_nodes({"n2"});
  arrive(losing, {.owner = {{"host", 2, 1}}});
  schedule(losing, {});

  Changes lapsing(state, 3);
  lapse(lapsing, *state.find(ticket));
  schedule(lapsing, {});
  EXPECT_TRUE(says(lapsing.entries().back().step.progress.refusal, "job 42 has lost n2"));
}

/// A queue that is never empty: whenever a step of the stream ends, another arrives.
class Stream {
 public:
  explicit Stream(int seed) : dice_(seed) {
    std::vector<int> cpus(dice_.between(2, 8));
    std::generate(cpus.begin(), cpus.end(), [&] { return 2 * dice_.between(1, 3); });
    state_.allocation = allocation_of(cpus);
  }

  /// How many times over later steps have the allocation before a wide step gets its nodes.
  std::int64_t rounds_before_wide_step(bool is_outranked) {
    const int nodes = length(state_.allocation.nodes);
    for (int step = 0; step < 3 * nodes; ++step) submit(narrow());
    Request request = narrow();
    request.spec.tasks = request.spec.min_nodes = request.spec.max_nodes = dice_.between(2, nodes);
    request.nice = is_outranked ? 10 : 0;
    request.lane = is_outranked && dice_.one_in(2) ? "other" : "";
    const Ticket wide = submit(request);
    std::int64_t overtaken = 0;
    while (state_.find(wide)->waits() && overtaken < 1000 * std::int64_t{nodes}) {
      overtaken += end_one_step() > wide ? 1 : 0;
      submit(narrow());
    }
    return overtaken / nodes;
  }

 private:
  Request narrow() {
    Request request{.owner = {{"host", ++pid_, 1}}, .picker = Picker::queue, .exclusive = true};
    request.spec.rule = Rule::fewest;
    return request;
  }

  Ticket submit(const Request& request) {
    Changes changes(state_, 1);
    const Ticket ticket = arrive(changes, request);
    schedule(changes, {});
    return ticket;
  }

  /// Mostly the oldest, so that no step runs for ever.
  Ticket end_one_step() {
    std::vector<Ticket> running;
    for (const auto& [ticket, step] : state_.steps) {
      if (!step.waits()) running.push_back(ticket);
    }
    const Ticket ticket = running[dice_.one_in(2) ? 0 : dice_.between(0, length(running) - 1)];
    Changes changes(state_, 1);
    end(changes, *state_.find(ticket), 0);
    schedule(changes, {});
    return ticket;
  }

  Dice dice_;
  State state_;
  int pid_ = 0;
};

TEST(SchedulerProperty, NoStepStarvesInAnEndlessStream) {
  for (int seed = 0; seed < 1000; ++seed) {
    ASSERT_LE(Stream(seed).rounds_before_wide_step(false), 5) << "seed " << seed;
  }
  for (int seed = 0; seed < 40; ++seed) {
    ASSERT_LE(Stream(seed).rounds_before_wide_step(true), 110) << "seed " << seed;
  }
}

}  // namespace
}  // namespace steplace
