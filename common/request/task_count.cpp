#include "common/request/task_count.hpp"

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

/// A task a node, or as many as --ntasks-per-node says or -c leaves room for.
int tasks_on(int nodes, const SrunFlags& flags, std::vector<int> rooms) {
  if (flags.tasks_for_each_node > 0) {
    const int counted =
        flags.counts_on_least_nodes && flags.least_nodes > 0 ? std::min(flags.least_nodes, nodes) : nodes;
    return clamped(std::int64_t{counted} * flags.tasks_for_each_node);
  }
  if (!flags.has_cpus_per_task) return nodes;
  rooms.resize(nodes, 1);
  return clamped(std::accumulate(rooms.begin(), rooms.end(), std::int64_t{0}));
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

int plain_task_count(const SrunFlags& flags, const Wish& wish, const Offers& offers, int unexcluded) {
  const auto rooms = rooms_of(offers);
  // For a range, srun counts on all nodes that -x leaves, whether or not the step can use them.
  const int usable =
      flags.min_nodes < flags.max_nodes && !flags.has_cpus_per_task ? unexcluded : length(rooms);
  const int nodes = std::max(wish.max_nodes > 0 ? std::min(wish.max_nodes, usable) : usable, wish.min_nodes);
  return flags.tasks > 0 ? flags.tasks : tasks_on(nodes, flags, rooms);
}

int plain_least_nodes(const SrunFlags& flags, int tasks) {
  return flags.least_nodes > 0 ? std::min(flags.least_nodes, tasks) : tasks;
}

void count_tasks_by_gpus(Wish& wish, Demand& demand, const SrunFlags& flags, const Allocation& allocation) {
  const std::int64_t per_gpu = demand.tasks_per_gpu;
  if (per_gpu == 0) return;
  wish.group = demand.tasks_per_gpu;
  wish.tasks = std::max(wish.tasks, clamped(flags.gpus * per_gpu));
  const int gpus_per_node = flags.names_gres ? flags.gpus_per_node : allocation.gpus_per_node;
  if (gpus_per_node <= 0) return;

  const int per_node = demand.tasks_per_node = clamped(gpus_per_node * per_gpu);
  demand.gres_per_node["gpu"] = gpus_per_node;
  if (!flags.counts_gpus_of_each_node) {
    wish.tasks = std::max(wish.tasks, per_node);
    return;
  }
  // Each further node would raise the count. So a typed one decides the nodes, if we are to choose them.
  const bool picks_nodes = flags.min_nodes == 0 && (wish.rule == Rule::fewest || wish.rule == Rule::pack);
  if (!picks_nodes || !flags.tasks_typed || wish.tasks % per_node != 0) {
    const int nodes = std::min(plain_least_nodes(flags, wish.tasks), length(allocation.nodes));
    wish.tasks = std::max(wish.tasks, clamped(std::int64_t{per_node} * nodes));
  }
  wish.limit_nodes(wish.tasks / per_node);
}

void check_program_ranks(const SrunFlags& flags, int tasks, const std::string& placing_option) {
  if (!flags.programs || tasks == flags.programs->named) return;
  if (flags.programs->has_rest && tasks > flags.programs->named) return;
  fail("{} has {}, but the file of --multi-prog names {}; make the two agree", placing_option,
       counted(tasks, "rank"), flags.programs->named);
}

}  // namespace steplace
