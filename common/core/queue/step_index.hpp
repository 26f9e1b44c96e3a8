#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/core/queue/step.hpp"

namespace steplace {

struct ByTicket {
  bool operator()(const Step* a, const Step* b) const { return a->ticket < b->ticket; }
};

/// In order of arrival.
using StepSet = std::set<const Step*, ByTicket>;

/// What the scheduler sees of a waiter that has no relations. If one of a kind must wait, all must.
struct WaiterKind {
  bool exclusive = false;
  int nice = 0;
  int minutes = 0;
  std::string lane;
  int lane_cap = 0;
  Demand demand;
  PlacementSpec spec;

  auto operator<=>(const WaiterKind&) const = default;
};

/// A step on a node.
struct Tenant {
  const Step* step;
  int tasks;
};

/// The live steps, sorted in each way that the scheduler asks for them. So a change costs little more with
/// 15,000 steps than with 15.
struct StepIndex {
  /// A step must not move or change between the two.
  void add(const Step& step) { update(step, 1); }
  void remove(const Step& step) { update(step, -1); }

  [[nodiscard]] const std::vector<Tenant>& tenants_of(NodeIndex node) const;
  /// Whether an exclusive step has the node.
  [[nodiscard]] bool is_held(NodeIndex node) const { return node < std::ssize(holders) && holders[node] > 0; }
  /// The waiters that are like `step`, itself too. Null unless it is in `waiters_by_kind`.
  [[nodiscard]] const StepSet* waiters_like(const Step& step) const;

  std::unordered_map<int, const Step*> by_id;
  std::unordered_map<int, StepSet> by_pid;
  std::unordered_map<std::string, StepSet> by_name;

  /// Each waiter is in one of these two.
  std::map<WaiterKind, StepSet> waiters_by_kind;
  StepSet other_waiters;
  /// The steps that have links or ancestors.
  StepSet related;
  /// Those that have a grant and no id yet, and those that have a grant and no nodes, as Slurm picks them.
  StepSet uncreated;
  StepSet unplaced;

  /// By node. They end after the last node that a step has had.
  std::vector<std::vector<Tenant>> tenants;
  std::vector<int> holders;
  /// For each lane, how many of its steps are on each of its nodes.
  std::map<std::string, std::map<NodeIndex, int>> lane_nodes;
  /// How many tenants have asked to share with each step.
  std::map<Ticket, int> invitations;
  /// Counts of the steps that pass `is_counted_daemon` and `makes_plain_steps_queue`.
  int counted_daemons = 0;
  int reasons_to_queue = 0;

 private:
  void update(const Step& step, int sign);
  void update_nodes(const Step& step, int sign);
};

/// Persistent daemons that Slurm has placed may have all CPUs in its eyes.
bool is_counted_daemon(const Request& request);

}  // namespace steplace
