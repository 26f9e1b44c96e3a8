// Thousands of random jobs against the scheduler. The judge shares no code with the rules that it checks.

#include <set>

#include "common/base/lists.hpp"
#include "common/queue/explain.hpp"
#include "common/queue/links.hpp"
#include "tests/unit/simulation.hpp"

namespace steplace {
namespace {

// The sanitizers make a job twenty times as slow.
#ifdef __SANITIZE_ADDRESS__
constexpr int kJobs = 300;
#else
constexpr int kJobs = 3000;
#endif

class Judge {
 public:
  explicit Judge(const Policy& policy) : policy_(&policy) {}

  /// The first fault in the state after `changes`, or nothing.
  std::string inspect(const Changes& changes) {
    state_ = &changes.state();
    std::string fault;
    for (const auto& [event, step] : changes.entries()) {
      if (event == Event::arrived) all_[step.ticket] = step;
      if (event != Event::ended) all_[step.ticket].progress = step.progress;
      if (event == Event::granted && fault.empty()) fault = judge_grant(step);
    }
    return fault.empty() ? judge_waiters(changes) : fault;
  }

  int grants = 0;
  int reservations = 0;

 private:
  [[nodiscard]] std::vector<const Step*> line_of(const Step& step) const {
    std::vector<const Step*> line{&step};
    for (const Ticket ticket : step.request.ancestors) line.push_back(&all_.at(ticket));
    return line;
  }

  [[nodiscard]] bool may_meet(const Step& one, const Step& other, NodeIndex node) const {
    if (!one.request.exclusive && !other.request.exclusive) return true;
    if (one.request.shares_with_any || other.request.shares_with_any) return true;
    if (one.descends_from(other) || other.descends_from(one)) return true;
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

  std::string judge_grant(const Step& step) {
    ++grants;
    const auto nodes = nodes_of(step.progress.map);
    std::set<NodeIndex> lane_nodes(nodes.begin(), nodes.end());
    for (const auto& [ticket, other] : state_->steps) {
      if (ticket == step.ticket || other.waits() || other.progress.granted_at > step.progress.granted_at) {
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

  static std::string judge_map(const Step& step) {
    const auto nodes = nodes_of(step.progress.map);
    const Wish& wish = step.request.wish;
    if (wish.tasks > 0 && task_count(step.progress.map) != wish.tasks) return "wrong task count";
    if (!wish.rank0.empty() && !contains(wish.rank0, nodes[0])) return "rank 0 astray";
    if (step.has_link(LinkKind::join) && nodes[0] != step.progress.meeting_node) return "joiner astray";
    if (any_of(wish.excluded, [&](NodeIndex node) { return contains(nodes, node); })) {
      return "excluded node used";
    }
    return "";
  }

  /// A waiter whose nodes are free may wait only for the first step, once that has been overtaken enough.
  std::string judge_waiters(const Changes& changes) {
    const Floor floor(*state_, changes.time());
    const Step* first = state_->find(state_->first);
    for (const auto& [ticket, step] : state_->steps) {
      if (!step.waits()) continue;
      if (explain(*state_, floor, step).cause.empty()) return formatted("{} waits without a reason", ticket);
      if (open_link(*state_, step) != nullptr || !place_in_lane(floor, step, floor.offers(step))) continue;
      ++reservations;
      if (step.request.shares_with_any && step.request.lane_cap == 0) {
        return "a step that shares with any waits";
      }
      if (first == nullptr || first == &step) return formatted("{} waits beside idle nodes", ticket);
      const auto overtaken = state_->nodes_granted - first->progress.first_at;
      if (policy_->backfill && overtaken < 2 * std::ssize(state_->allocation.nodes)) {
        return "nodes kept too soon";
      }
    }
    return "";
  }

  const Policy* policy_;
  const State* state_ = nullptr;
  std::map<Ticket, Step> all_;
};

std::string describe_waiters(const State& state) {
  std::string text;
  const Floor floor(state, 0);
  for (const auto& [ticket, step] : state.steps) {
    text += formatted("\n{} {} parent {} lane {}:{}: {}", ticket, state.label(step),
                      step.request.ancestors.empty() ? 0 : step.request.ancestors[0], step.request.lane,
                      step.request.lane_cap,
                      step.waits() ? explain(state, floor, step).summary() : text_of(step.progress.map));
  }
  return text;
}

TEST(SchedulerProperty, NoBreachNoDeadlockAndNoIdleNodeAgainstThePolicy) {
  int grants = 0;
  int reservations = 0;
  for (int seed = 0; seed < kJobs; ++seed) {
    Simulation job(seed, 25);
    Judge judge(job.policy());
    const State* last = nullptr;
    const bool finished = job.run([&](const Changes& changes) {
      last = &changes.state();
      ASSERT_EQ(judge.inspect(changes), "") << "seed " << seed << describe_waiters(*last);
    });
    ASSERT_FALSE(HasFatalFailure());
    ASSERT_TRUE(finished) << "deadlock with seed " << seed << describe_waiters(*last);
    grants += judge.grants;
    reservations += judge.reservations;
  }
  EXPECT_GT(grants, 10 * kJobs);
  EXPECT_GT(reservations, kJobs / 3);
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
    request.wish.tasks = request.wish.min_nodes = request.wish.max_nodes = dice_.between(2, nodes);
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
    request.wish.rule = Rule::fewest;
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
