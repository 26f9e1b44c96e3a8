#include "common/core/request/task_count.hpp"

#include <functional>
#include <numeric>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

/// The room of each node that has any, the largest first.
std::vector<int> rooms_of(const Offers& offers) {
  std::vector<int> rooms;
  for (const Offer& offer : offers) {
    if (offer.room > 0) rooms.push_back(offer.room);
  }
  std::sort(rooms.begin(), rooms.end(), std::greater<>());
  return rooms;
}

int gpus_per_node(const SrunFlags& flags, const Allocation& allocation) {
  return std::max(flags.names_gres ? flags.gpus_per_node : allocation.gpus_per_node, 0);
}

/// A task a node, or as many as --ntasks-per-node says or -c leaves room for.
int tasks_on(int nodes, const SrunFlags& flags, std::vector<int> rooms) {
  if (flags.tasks_for_each_node > 0) {
    const int counted =
        flags.counting.on_least_nodes && flags.least_nodes > 0 ? std::min(flags.least_nodes, nodes) : nodes;
    return clamped(std::int64_t{counted} * flags.tasks_for_each_node);
  }
  if (!flags.has_cpus_per_task) return nodes;
  rooms.resize(nodes);
  return std::max(nodes, clamped(std::accumulate(rooms.begin(), rooms.end(), std::int64_t{0})));
}

}  // namespace

ProgramRanks parse_program_ranks(const std::string& text) {
  ProgramRanks ranks;
  bool continues = false;
  for (const auto& line : split(text, "\n")) {
    if (std::exchange(continues, line.ends_with('\\')) || line.starts_with('#')) continue;
    const std::string list = split(line, " \t").at(0);
    ranks.has_rest = ranks.has_rest || list == "*";
    for (const auto& rank : split(list, ",-")) {
      ranks.named = std::max(ranks.named, clamped(parse_int(rank).value_or(-1) + std::int64_t{1}));
    }
  }
  return ranks;
}

int plain_task_count(const SrunFlags& flags, const PlacementSpec& spec, const Offers& offers,
                     int unexcluded) {
  const auto rooms = rooms_of(offers);
  // For a range or under --overcommit, srun counts on all nodes that -x leaves, whether or not they have
  // room.
  const bool counts_all = flags.has_cpus_per_task ? flags.overcommit : flags.has_node_range();
  const int usable = counts_all ? unexcluded : length(rooms);
  const int nodes = std::max(spec.max_nodes > 0 ? std::min(spec.max_nodes, usable) : usable, spec.min_nodes);
  if (flags.tasks > 0) return flags.tasks;
  return std::max(tasks_on(nodes, flags, rooms), flags.programs ? flags.programs->named : 0);
}

bool is_counted_by_cpus(const SrunFlags& flags) {
  return flags.tasks == 0 && flags.tasks_for_each_node == 0 && flags.has_cpus_per_task;
}

int tasks_that_fill(const Allocation& allocation, int cpus_per_task) {
  std::int64_t tasks = 0;
  for (std::size_t at = 0; at < allocation.nodes.size(); ++at) {
    const Node& node = allocation.hardware(at);
    if (!node.lost) tasks += node.resources.cpus / cpus_per_task;
  }
  return clamped(tasks);
}

int plain_least_nodes(const SrunFlags& flags, int tasks) {
  return flags.least_nodes > 0 ? std::min(flags.least_nodes, tasks) : tasks;
}

int tasks_for_gpus(const SrunFlags& flags, const Allocation& allocation, int nodes) {
  const std::int64_t on_nodes =
      std::int64_t{gpus_per_node(flags, allocation)} * (flags.counting.gpus_of_each_node ? nodes : 1);
  return clamped(std::int64_t{std::max(flags.gpus, clamped(on_nodes))} * flags.demand.tasks_per_gpu);
}

void count_tasks_by_gpus(PlacementSpec& spec, Demand& demand, const SrunFlags& flags,
                         const Allocation& allocation) {
  if (demand.tasks_per_gpu == 0) return;
  if (!flags.names_gres && spec.tasks % demand.tasks_per_gpu != 0) {
    fail("--ntasks-per-gpu={} does not divide the step's {}; ask for a multiple of it", demand.tasks_per_gpu,
         counted(spec.tasks, "task"));
  }
  spec.group = demand.tasks_per_gpu;
  const int per_node = clamped(std::int64_t{gpus_per_node(flags, allocation)} * demand.tasks_per_gpu);
  // Where each further node would raise the count, a typed one decides the nodes if we are to choose them.
  const bool picks_nodes = flags.min_nodes == 0 && (spec.rule == Rule::fewest || spec.rule == Rule::pack);
  const bool keeps_count = picks_nodes && flags.tasks_typed && per_node > 0 && spec.tasks % per_node == 0;
  const int nodes =
      keeps_count ? 1 : std::min(plain_least_nodes(flags, spec.tasks), length(allocation.nodes));
  const int tasks = tasks_for_gpus(flags, allocation, nodes);
  // For the job's GPUs it is the controller that raises the count, after srun has chosen its default layout.
  if (!flags.names_gres && !flags.names_layout && !flags.takes_no_memory && spec.tasks <= nodes &&
      nodes < tasks) {
    spec.plane = 1;
  }
  if (per_node == 0 && flags.gpus > 0 && spec.tasks > tasks) {
    fail("--gpus={} and --ntasks-per-gpu={} allow {}, but the step has {}; ask for more GPUs, or fewer tasks",
         flags.gpus, demand.tasks_per_gpu, counted(tasks, "task"), spec.tasks);
  }
  spec.tasks = std::max(spec.tasks, tasks);
  if (per_node == 0) return;
  demand.tasks_per_node = per_node;
  demand.gres_per_node["gpu"] = gpus_per_node(flags, allocation);
  if (flags.counting.gpus_of_each_node) spec.limit_nodes(spec.tasks / per_node);
}

void check_program_ranks(const SrunFlags& flags, int tasks, const std::string& placing_option) {
  if (!flags.programs || tasks == flags.programs->named) return;
  if (flags.programs->has_rest && tasks > flags.programs->named) return;
  fail("{} has {}, but the file of --multi-prog names {}; make the two agree", placing_option,
       counted(tasks, "rank"), flags.programs->named);
}

}  // namespace steplace
