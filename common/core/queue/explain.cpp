#include "common/core/queue/explain.hpp"

#include <map>
#include <set>

#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/core/queue/life_cycle.hpp"
#include "common/core/queue/links.hpp"
#include "common/core/queue/scheduler.hpp"

namespace steplace {
namespace {

using Has = NodeOccupancy::Obstacle::Has;

constexpr std::size_t kMostNamed = 4;
constexpr std::size_t kMostNodesNamed = 256;

template <typename Tickets>
std::string labels(const State& state, const Tickets& tickets) {
  std::vector<std::string> names;
  names.reserve(tickets.size());
  // The rest are only counted.
  for (const Ticket ticket : tickets) {
    names.push_back(names.size() <= kMostNamed ? state.label(*state.find(ticket)) : "");
  }
  return enumerate(names, kMostNamed);
}

Reason explain_link(const State& state, const Step& step, const Link& link) {
  Reason reason;
  const bool is_by_name = awaits_namesakes(link, state.allocation.job);
  for (const Ticket ticket : is_by_name ? awaited_namesakes(state, step, link) : link.targets) {
    if (state.find(ticket) != nullptr) reason.blockers.push_back(ticket);
  }
  reason.needs = spell(link);
  if (reason.blockers.empty() && is_by_name && (!link.targets.empty() || link.last_end != 0)) {
    reason.cause = formatted("step '{}' has just ended, and another of that name may follow", link.name);
  } else if (reason.blockers.empty() && is_by_name && !link.searched) {
    reason.cause = formatted("a step '{}' may be about to arrive", link.name);
  } else if (reason.blockers.empty()) {
    reason.cause = formatted("no step '{}' has arrived yet", link.name);
    reason.way_out = "check its name, which is -J or else its program's";
  } else {
    reason.cause =
        formatted("{} {} not {}", labels(state, reason.blockers),
                  reason.blockers.size() == 1 ? "has" : "have", link.is_dependency() ? "ended" : "started");
  }
  return reason;
}

std::string describe_needs(const State& state, const Step& step, const PlacementSpec& spec, int nodes) {
  if (!step.request.owner.signed_in && step.request.name.empty()) return "Slurm to find room for it";
  if (step.request.picker == Picker::slurm_when_calm) {
    return "all nodes to be unheld, as only Slurm can place it";
  }
  const auto named = spec.named_nodes();
  std::string text = counted(nodes, "node") + (step.request.exclusive ? " of its own" : "");
  if (!named.empty()) {
    text +=
        formatted(" ({}{})", length(named) < nodes ? "including " : "", state.allocation.host_list(named));
  }
  const std::string task = describe_task(step.request.demand);
  if (!step.request.exclusive) {
    text += " with room for " + counted(spec.map.empty() ? spec.tasks : task_count(spec.map), "task");
    if (!task.empty()) text += " (" + task + ")";
  }
  return text;
}

/// The steps that have one kind of thing, and where.
struct Holders {
  std::vector<NodeIndex> nodes;
  std::set<Ticket> steps;
  std::set<std::string> gres;
};

std::string describe_holders(const State& state, Has has, const Holders& holders) {
  const std::string nodes = holders.nodes.size() > kMostNodesNamed
                                ? counted(length(holders.nodes), "node")
                                : state.allocation.host_list(holders.nodes);
  const std::string steps = labels(state, holders.steps);
  switch (has) {
    case Has::node:
      return formatted("{} {} held by {}", nodes, holders.nodes.size() == 1 ? "is" : "are", steps);
    case Has::cpus:
      return formatted("the CPUs of {} are held by {}", nodes, steps);
    case Has::memory:
      return formatted("the memory of {} is held by {}", nodes, steps);
    case Has::gres:
      return formatted("the GRES of {} ({}) are held by {}", nodes,
                       join({holders.gres.begin(), holders.gres.end()}, ", "), steps);
    case Has::no_nodes_yet:
      return formatted("Slurm is placing {}, maybe on {}", steps, nodes);
  }
  return {};
}

/// Steps that have each asked for what they take can only wait.
std::string way_past_gres(const State& state, const Step& step, const Holders& holders) {
  std::vector<const Request*> requests{&step.request};
  for (const Ticket ticket : holders.steps) requests.push_back(&state.find(ticket)->request);
  if (any_of(requests, [](const Request* some) { return some->demand.inherits_gpus_per_node; })) {
    return "a step takes the job's --gpus-per-node unless it has a smaller one, which may be 0";
  }
  // Only its srun knows which option a step has inherited.
  if (any_of(requests,
             [](const Request* some) { return some->demand.inherits_gpus && some->owner.signed_in; })) {
    return "a step takes the job's --gpus unless it has a smaller one, which may be 0";
  }
  if (any_of(requests,
             [](const Request* some) { return some->demand.all_gres || some->demand.inherits_gpus; })) {
    return "a step takes all of the job's GRES unless it asks for fewer, or has --gres=none";
  }
  return "";
}

std::string way_past(const State& state, const Step& step, Has has, const Holders& holders) {
  const auto is_plain = [&](Ticket ticket) {
    return state.steps.contains(ticket) && !state.find(ticket)->request.exclusive;
  };
  switch (has) {
    case Has::node:
      if (!step.request.exclusive) return "--share-with=STEP would let it run beside a holder";
      return any_of(holders.steps, is_plain) ? "a step started with --share-with=any blocks nobody" : "";
    case Has::cpus:
      return "a step takes all CPUs of its nodes unless it has -c or --exact, and none with --overlap";
    case Has::memory:
      return "a step takes all of the job's memory unless it has a smaller --mem, or --mem=0";
    case Has::gres:
      return way_past_gres(state, step, holders);
    case Has::no_nodes_yet:
      break;
  }
  return {};
}

void explain_obstacles(Reason& reason, const State& state, const NodeOccupancy& occupancy, const Step& step,
                       const std::vector<bool>& useful) {
  std::map<Has, Holders> holders;
  std::set<Ticket> blockers;
  for (NodeIndex node = 0; node < length(useful); ++node) {
    if (!useful[node]) continue;
    for (const auto& obstacle : occupancy.obstacles(step, node)) {
      Holders& kind = holders[obstacle.has];
      if (kind.nodes.empty() || kind.nodes.back() != node) kind.nodes.push_back(node);
      kind.steps.insert(kind.steps.end(), obstacle.ticket);
      if (obstacle.has == Has::gres) kind.gres.insert(obstacle.gres);
      blockers.insert(blockers.end(), obstacle.ticket);
    }
  }
  std::vector<std::string> causes;
  for (const auto& [has, kind] : holders) {
    causes.push_back(describe_holders(state, has, kind));
    if (reason.way_out.empty()) reason.way_out = way_past(state, step, has, kind);
  }
  reason.cause = join(causes, "; ");
  reason.blockers.assign(blockers.begin(), blockers.end());
  reason.is_brief = holders.contains(Has::no_nodes_yet);
}

template <typename Test>
std::vector<Ticket> steps_where(const State& state, const Test& test) {
  std::vector<Ticket> tickets;
  for (const auto& [ticket, step] : state.steps) {
    if (test(step)) tickets.push_back(ticket);
  }
  return tickets;
}

/// For a step that Slurm holds back although no step is in its way.
void explain_pending(Reason& reason, const State& state, const Step& step) {
  reason.cause = "Slurm has not created it yet";
  for (const Ticket ticket : step.request.ancestors) {
    if (state.find(ticket) != nullptr) reason.blockers.push_back(ticket);
  }
  if (reason.blockers.empty()) return;
  reason.cause = "it runs inside " + labels(state, reason.blockers) + ", which may hold what it needs";
  reason.way_out = "add --overlap";
}

/// For a step whose nodes are free.
void explain_queue(Reason& reason, const State& state, const NodeOccupancy& occupancy, const Step& step,
                   const Offers& offers) {
  const Request& request = step.request;
  if (!place_in_lane(occupancy, step, offers)) {
    reason.blockers = steps_where(
        state, [&](const Step& other) { return !other.waits() && other.request.lane == request.lane; });
    reason.cause =
        formatted("lane '{}' may hold {}, and has {} in {}", request.lane, counted(request.lane_cap, "node"),
                  occupancy.lane_size(request.lane), labels(state, reason.blockers));
  } else if (const Step* first = state.find(state.first); first != nullptr && first != &step) {
    reason.blockers = {first->ticket};
    reason.cause = formatted("the free nodes are kept for {}, which is ahead of it", state.label(*first));
  } else {
    reason.cause = "its nodes have just come free";
    reason.is_brief = true;
  }
}

}  // namespace

std::string Reason::summary() const {
  return formatted("waits for {}: {}", needs, cause);
}

std::string Reason::sentence() const {
  return way_out.empty() ? summary() : summary() + "; " + way_out;
}

bool is_held_back(const Step& step) {
  return step.waits() || (step.progress.id == kUnknown && step.progress.map.empty());
}

Reason explain(const State& state, const NodeOccupancy& occupancy, const Step& step) {
  Reason reason;
  if (step.progress.paused) {
    return {"its own srun", "that process is stopped", "resume it with fg or kill -CONT", {}, false};
  }
  if (const Link* link = open_link(state, step)) return explain_link(state, step, *link);

  const PlacementSpec spec = NodeOccupancy::spec_of(step);
  const Offers offers = occupancy.offers(step);
  reason.needs = describe_needs(state, step, spec, node_count(spec, offers).value_or(spec.min_nodes));
  if (!place(spec, offers)) explain_obstacles(reason, state, occupancy, step, useful_nodes(spec, offers));
  if (!reason.cause.empty()) return reason;
  if (step.waits()) {
    explain_queue(reason, state, occupancy, step, offers);
  } else {
    explain_pending(reason, state, step);
  }
  return reason;
}

}  // namespace steplace
