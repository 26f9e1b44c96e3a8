#include "common/core/request/compose.hpp"

#include <numeric>
#include <set>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/core/placement/place.hpp"
#include "common/core/request/task_count.hpp"

namespace steplace {
namespace {

std::vector<NodeIndex> find_all(const NodeFinder& finder, const std::vector<std::string>& names,
                                const std::string& asked_by) {
  std::vector<NodeIndex> nodes;
  for (const auto& name : names) add_once(nodes, finder.find(name, asked_by));
  return nodes;
}

/// For a step, Slurm takes --constraint as one feature, unless it is just the job's own.
std::vector<NodeIndex> lacking_feature(const Allocation& allocation, const std::string& feature) {
  std::vector<NodeIndex> nodes;
  for (NodeIndex node = 0; node < length(allocation.nodes); ++node) {
    if (!contains(split(allocation.nodes[node].features, ","), feature)) nodes.push_back(node);
  }
  return length(nodes) == length(allocation.nodes) ? std::vector<NodeIndex>{} : nodes;
}

std::vector<NodeIndex> named_by_exclude(const SrunFlags& flags, const NodeFinder& finder) {
  std::set<NodeIndex> nodes;
  for (const auto& name : flags.excluded) {
    for (const NodeIndex node : finder.matches(name)) nodes.insert(node);
  }
  return {nodes.begin(), nodes.end()};
}

std::vector<NodeIndex> excluded_nodes(const SrunFlags& flags, const Allocation& allocation,
                                      const NodeFinder& finder) {
  auto nodes = named_by_exclude(flags, finder);
  if (!flags.constraint.empty()) {
    for (const NodeIndex node : lacking_feature(allocation, flags.constraint)) nodes.push_back(node);
  }
  for (NodeIndex node = 0; node < std::min(flags.relative, length(allocation.nodes)); ++node) {
    nodes.push_back(node);
  }
  return nodes;
}

NodeIndex this_node(const SrunFlags& flags, const Allocation& allocation, const NodeFinder& finder) {
  const auto by_host = finder.matches(flags.host);
  if (by_host.size() == 1) return by_host[0];
  for (const NodeIndex node : finder.matches(flags.node_hint)) {
    if (by_host.empty() || contains(by_host, node)) return node;
  }
  fail("--rank0=here: srun runs on {}, which is not a node of job {}; name one of {}", flags.host,
       allocation.job, allocation.host_list());
}

std::vector<NodeIndex> with_most_cpus(const Allocation& allocation, const std::vector<NodeIndex>& excluded) {
  std::vector<NodeIndex> best;
  int most = 0;
  for (NodeIndex node = 0; node < length(allocation.nodes); ++node) {
    const int cpus = allocation.nodes[node].resources.cpus;
    if (cpus < most || allocation.nodes[node].lost || contains(excluded, node)) continue;
    if (cpus > most) best.clear();
    most = cpus;
    best.push_back(node);
  }
  return best;
}

std::vector<NodeIndex> rank0_nodes(const Options& options, const SrunFlags& flags,
                                   const Allocation& allocation, const NodeFinder& finder,
                                   const PlacementSpec& spec) {
  switch (options.rank0) {
    case Rank0::node:
      return {finder.find(options.rank0_node, options.placing_option, "batch, here, most-cpus or step:NAME")};
    case Rank0::batch:
      return {finder.find(allocation.batch_host, options.placing_option)};
    case Rank0::here:
      return {this_node(flags, allocation, finder)};
    case Rank0::most_cpus:
      return with_most_cpus(allocation, spec.excluded);
    case Rank0::anywhere:
    case Rank0::step:
      break;
  }
  return {};
}

bool packs_by_size(const Options& options) {
  return options.placement == Placement::pack || options.rank0 == Rank0::most_cpus ||
         options.rank0 == Rank0::step;
}

int living_nodes(const Allocation& allocation) {
  return length(allocation.nodes) - length(allocation.lost_nodes());
}

Rule rule_for(const Options& options, const SrunFlags& flags, const Allocation& allocation) {
  if (options.placement == Placement::spread) return Rule::widest;
  if (packs_by_size(options)) return Rule::pack;
  // A tool that starts as many tasks as the job has nodes means one on each.
  const bool is_one_a_node =
      options.exclusive_by_variable && flags.min_nodes == 0 && flags.tasks == living_nodes(allocation);
  if (options.exclusive && flags.tasks_typed && !is_one_a_node) return Rule::fewest;
  if (flags.packs) return Rule::pack;
  return flags.min_nodes < flags.max_nodes ? Rule::available : Rule::widest;
}

/// Whether the step is to get just what srun has worked out, even if that cannot run. Slurm then says why.
bool is_left_as_is(const Options& options, const SrunFlags& flags) {
  return !options.steers() && !flags.nodes_set_aside;
}

/// Without the limits that Slurm lets a step exceed. A job's --ntasks-per-node is one of those.
Demand without_soft_limits(Demand demand, const SrunFlags& flags) {
  demand.tasks_per_core = demand.tasks_per_socket = 0;
  if (!flags.tasks_per_node_typed) demand.tasks_per_node = 0;
  return demand;
}

void count_tasks(Request& request, const Options& options, const SrunFlags& flags,
                 const Allocation& allocation, const NodeFinder& finder) {
  PlacementSpec& spec = request.spec;
  std::vector<NodeIndex> left_out = named_by_exclude(flags, finder);
  for (const NodeIndex node : allocation.lost_nodes()) add_once(left_out, node);
  Demand counted = without_soft_limits(flags.demand, flags);
  if (is_counted_by_cpus(flags) && is_left_as_is(options, flags)) {
    if (!flags.counting.cpus_of_whole_job && !spec.required.empty() && flags.least_nodes != flags.max_nodes) {
      fail("only the controller can count the tasks of -c with -w, unless -N is one number");
    }
    counted = {.cpus_per_task = counted.cpus_per_task, .threads_per_core = counted.threads_per_core};
  } else if (is_counted_by_cpus(flags) && flags.min_nodes > 0 && length(spec.required) >= flags.min_nodes) {
    spec.limit_nodes(std::max(length(spec.named_nodes()), flags.min_nodes));
  }
  // srun takes the inherited node count, or else just the nodes of -w.
  PlacementSpec plain = spec;
  if (plain.max_nodes == 0) plain.max_nodes = std::max(flags.inherited_nodes, length(spec.required));
  spec.tasks = plain_task_count(flags, plain, idle_offers(allocation, counted, spec),
                                length(allocation.nodes) - length(left_out));
  // That count runs on fewer nodes only under --overcommit. Otherwise our options count as later releases do.
  if (is_counted_by_cpus(flags) && flags.counting.cpus_of_whole_job &&
      (flags.overcommit || is_left_as_is(options, flags))) {
    spec.tasks = std::max(spec.tasks, tasks_that_fill(allocation, flags.demand.cpus_per_task));
  }
}

/// Narrows the node range to what plain srun would take, unless one of our options decides that.
void count_nodes(Request& request, const Options& options, const SrunFlags& flags,
                 const Allocation& allocation) {
  PlacementSpec& spec = request.spec;
  if (spec.rule == Rule::widest && flags.max_nodes == 0 && options.placement != Placement::spread) {
    const int nodes = std::max(flags.inherited_nodes, length(spec.required));
    if (nodes > 0) spec.limit_nodes(nodes);
    if (is_left_as_is(options, flags))
      spec.min_nodes = std::clamp(flags.least_nodes, 1, std::max(living_nodes(allocation), 1));
  } else if (spec.rule == Rule::available && length(spec.required) >= spec.min_nodes) {
    // Slurm adds no node to those of -w while they hold the step.
    PlacementSpec listed = spec;
    listed.max_nodes = std::min(spec.max_nodes, length(spec.named_nodes()));
    if (node_count(listed, idle_offers(allocation, request.demand, spec))) spec = listed;
  }
  // Slurm wants a GPU for each node.
  const bool may_take_fewer = flags.min_nodes < flags.max_nodes && flags.demand.tasks_per_gpu == 0;
  if (spec.gpus > 0 && (flags.gpus_per_node == 0 || may_take_fewer))
    spec.limit_nodes(std::max(spec.gpus, spec.min_nodes));
}

RankMap arbitrary_map(const SrunFlags& flags, const NodeFinder& finder) {
  if (flags.node_list.empty()) fail("{} needs each rank's node; give them with -w", flags.arbitrary);
  RankMap map;
  for (const auto& name : flags.node_list) append(map, {finder.find(name, flags.arbitrary), 1});
  return map;
}

/// Under `arbitrary` Slurm hands out cores from each socket in turn. For -m block:block we hand them out
/// ourselves, and for that the step must have all of them.
bool may_need_whole_nodes(const Options& options, const SrunFlags& flags, const Allocation& allocation,
                          const Request& request) {
  if (!flags.fills_sockets || !options.steers()) return false;
  if (all_of(allocation.nodes, [](const Node& node) { return node.sockets == 1; })) return false;
  return options.placement == Placement::like ||
         node_count(request.spec, idle_offers(allocation, request.demand, request.spec)) != 1;
}

/// Where we choose the GPUs, --gpus is dealt out evenly.
void share_out_gpus(Request& request, const Options& options) {
  const PlacementSpec& spec = request.spec;
  const bool may_share = !request.ancestors.empty() || request.shares_with_any ||
                         any_of(options.links, [](const Link& link) { return !link.is_dependency(); });
  if (!may_share || !request.demand.lets_us_choose_gpus || spec.gpus == 0 || spec.max_nodes != spec.min_nodes)
    return;
  std::int64_t& per_node = request.demand.gres_per_node["gpu"];
  per_node = std::max<std::int64_t>(per_node, spec.gpus / spec.min_nodes);
}

/// Raises the tasks allowed on a CPU until the step fits.
void overcommit(Request& request, const Allocation& allocation) {
  Demand& demand = request.demand;
  const PlacementSpec& spec = request.spec;
  if (spec.tasks > demand.tasks_per_node * length(allocation.nodes)) demand.tasks_per_node = 0;
  // The map of `like:` may not be known yet.
  if (spec.tasks == 0 && spec.map.empty()) demand.crowding = kMostTasksPerNode;
  // Plain srun does not pass over a node that is too small for one task.
  const auto is_small = [&](const Node& node) { return node.resources.cpus < demand.cpus_per_task; };
  if (spec.rule == Rule::widest && any_of(allocation.nodes, is_small))
    demand.crowding = std::max(demand.crowding, 2);
  while (demand.crowding < kMostTasksPerNode && !node_count(spec, idle_offers(allocation, demand, spec))) {
    demand.crowding += 1 + demand.crowding / 8;
  }
}

}  // namespace

Request basic_request(const Options& options, const SrunFlags& flags) {
  Request request;
  request.name = flags.name;
  request.command = flags.command;
  request.opted_in = options.any();
  request.exclusive = options.exclusive;
  request.shares_with_any = options.shares_with_any || flags.persistent;
  request.lane = options.lane;
  request.lane_cap = options.lane_cap;
  request.nice = flags.nice;
  request.minutes = flags.minutes;
  request.demand = flags.demand;
  return request;
}

void check_compatible(const Options& options, const SrunFlags& flags) {
  if (!options.placing_option.empty() && !flags.arbitrary.empty()) {
    fail("{} and {} both say where the ranks go; drop one of them", options.placing_option, flags.arbitrary);
  }
}

void check_map(const Options& options, const SrunFlags& flags, const RankMap& map) {
  if (map.empty()) return;
  const int tasks = task_count(map);
  if (!options.placement_source.empty()) check_program_ranks(flags, tasks, options.placing_option);
  if (!flags.arbitrary.empty()) check_program_ranks(flags, tasks, flags.arbitrary);
  if (tasks <= kMostArbitraryRanks || options.placing_option.empty() || is_slurm_layout(map, flags.plane))
    return;
  fail(
      "{}: Slurm takes a map in an order of our own for {} ranks at most, and this step has {}; "
      "keep the nodes in the job's order, with as many ranks on each",
      options.placing_option, kMostArbitraryRanks, tasks);
}

void add_spec(Request& request, const Options& options, const SrunFlags& flags, const Allocation& allocation,
              const RankMap& fixed_map) {
  const NodeFinder finder(allocation);
  PlacementSpec& spec = request.spec;
  spec.excluded = excluded_nodes(flags, allocation, finder);
  spec.rank0 = rank0_nodes(options, flags, allocation, finder, spec);
  spec.rank0_alone = options.rank0 == Rank0::step;
  spec.order = find_all(finder, options.node_order, "--node-order");
  spec.rule = rule_for(options, flags, allocation);
  if (spec.order.empty() && !packs_by_size(options) && (spec.rule == Rule::pack || flags.relative > 0)) {
    // Slurm's own -m pack and --relative go by the order of the nodes.
    spec.order.resize(allocation.nodes.size());
    std::iota(spec.order.begin(), spec.order.end(), 0);
  }
  spec.plane = flags.plane;
  spec.gpus = flags.gpus;
  spec.min_nodes = std::max(flags.min_nodes, 1);
  spec.max_nodes = flags.max_nodes;
  if (flags.arbitrary.empty()) spec.required = find_all(finder, flags.node_list, "-w");

  if (!flags.arbitrary.empty() || !options.placement_source.empty()) {
    spec.tasks = flags.tasks_typed ? flags.tasks : 0;
    spec.map = flags.arbitrary.empty() ? fixed_map : arbitrary_map(flags, finder);
    // A map says how many tasks a node gets, whatever the job's default.
    request.demand.tasks_per_node = 0;
    check_map(options, flags, spec.map);
    const int nodes = length(shares(spec.map));
    if (options.steers() && flags.gpus > 0 && flags.gpus < nodes && flags.gpus_per_node == 0) {
      fail("the map has {} nodes, and Slurm wants a GPU for each, but --gpus is {}; ask for more GPUs", nodes,
           flags.gpus);
    }
    const int least = tasks_for_gpus(flags, allocation, nodes);
    if (options.steers() && !spec.map.empty() && task_count(spec.map) < least) {
      fail("the map has {}, but --ntasks-per-gpu asks for {}; drop that option, or ask for fewer GPUs",
           counted(task_count(spec.map), "task"), least);
    }
  } else {
    count_tasks(request, options, flags, allocation, finder);
    count_tasks_by_gpus(spec, request.demand, flags, allocation);
    count_nodes(request, options, flags, allocation);
  }
  share_out_gpus(request, options);
  // Slurm ignores this one in a step, and so it must not move a plain step's ranks.
  if (!options.steers()) request.demand.tasks_per_socket = 0;
  const Demand lenient = without_soft_limits(request.demand, flags);
  if (lenient != request.demand && (options.placement == Placement::like ||
                                    !node_count(spec, idle_offers(allocation, request.demand, spec)))) {
    request.demand = lenient;
  }
  if (may_need_whole_nodes(options, flags, allocation, request)) request.demand.all_cpus = true;
  if (flags.overcommit) overcommit(request, allocation);
}

}  // namespace steplace
