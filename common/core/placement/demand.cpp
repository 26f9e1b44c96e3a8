#include "common/core/placement/demand.hpp"

#include <algorithm>

#include "common/base/format.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

int threads_used(const Demand& demand, const Node& node) {
  return demand.threads_per_core > 0 ? std::min(demand.threads_per_core, node.threads_per_core)
                                     : node.threads_per_core;
}

std::int64_t count_of(const Gres& gres, const std::string& name) {
  const auto entry = gres.find(name);
  return entry == gres.end() ? 0 : entry->second;
}

std::int64_t divide_up(std::int64_t amount, int unit) {
  return (amount + unit - 1) / unit;
}

/// Users may ask for any amount. This stops at more than a node has, where sums still fit.
std::int64_t times(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kAnyMemory : std::min(product, kAnyMemory);
}

}  // namespace

std::int64_t usable_gpus(const Demand& demand, const Resources& left) {
  std::int64_t gpus = count_of(left.gres, "gpu");
  if (demand.cpus_per_gpu > 0) gpus = std::min<std::int64_t>(gpus, left.cpus / demand.cpus_per_gpu);
  if (demand.memory_per_gpu > 0) gpus = std::min(gpus, left.memory_mb / demand.memory_per_gpu);
  return gpus;
}

int room(const Demand& demand, const Node& node, const Resources& left) {
  const auto usable = [&](const std::string& name) {
    return name == "gpu" ? usable_gpus(demand, left) : count_of(left.gres, name);
  };
  if (left.cpus <= 0 || (demand.all_cpus && left.cpus < node.resources.cpus)) return 0;
  if (demand.memory_per_node > std::max<std::int64_t>(left.memory_mb, 0)) return 0;
  if (demand.all_gres && left.gres != node.resources.gres) return 0;
  for (const auto& [name, count] : demand.gres_per_node) {
    if (count > usable(name)) return 0;
  }

  const std::int64_t cores = divide_up(left.cpus, node.threads_per_core);
  std::int64_t tasks =
      std::min<std::int64_t>(left.cpus, cores * threads_used(demand, node)) / demand.cpus_per_task;
  if (demand.crowding > 1) tasks = std::max<std::int64_t>(tasks, 1) * demand.crowding;
  const auto cap = [&](std::int64_t most) { tasks = std::min(tasks, most); };
  if (demand.tasks_per_core > 0) cap(cores * demand.tasks_per_core);
  if (demand.tasks_per_socket > 0) cap(std::int64_t{node.sockets} * demand.tasks_per_socket);
  if (demand.tasks_per_node > 0) cap(demand.tasks_per_node);
  if (demand.tasks_per_gpu > 0) cap(times(usable("gpu"), demand.tasks_per_gpu));
  if (demand.memory_per_cpu > 0) {
    cap(std::min(left.memory_mb / demand.memory_per_cpu / demand.cpus_per_task, tasks) * demand.crowding);
  }
  for (const auto& [name, count] : demand.gres_per_task) cap(usable(name) / count);
  // Slurm gives a node's tasks no GPU for those that are left over.
  if (demand.tasks_per_gpu > 0 && tasks > demand.tasks_per_gpu) tasks -= tasks % demand.tasks_per_gpu;
  return static_cast<int>(std::clamp<std::int64_t>(tasks, 0, INT32_MAX));
}

Resources usage(const Demand& demand, const Node& node, int tasks) {
  Resources used;
  used.gres = demand.all_gres ? node.resources.gres : demand.gres_per_node;
  for (const auto& [name, count] : demand.gres_per_task) {
    used.gres[name] = std::max(used.gres[name], times(count, tasks));
  }
  if (demand.tasks_per_gpu > 0) {
    used.gres["gpu"] = std::max(used.gres["gpu"], divide_up(tasks, demand.tasks_per_gpu));
  }
  const std::int64_t gpus = count_of(used.gres, "gpu");
  const auto cpus = std::max(times(divide_up(tasks, demand.crowding), demand.cpus_per_task),
                             times(gpus, demand.cpus_per_gpu));
  const auto whole_cores = times(divide_up(cpus, threads_used(demand, node)), node.threads_per_core);
  used.cpus = node.resources.cpus;
  if (!demand.all_cpus && whole_cores < used.cpus) used.cpus = static_cast<int>(whole_cores);
  used.memory_mb =
      demand.memory_per_node + times(demand.memory_per_cpu, used.cpus) + times(demand.memory_per_gpu, gpus);
  return used;
}

std::string describe_task(const Demand& demand) {
  std::vector<std::string> parts;
  if (demand.cpus_per_task > 1) parts.push_back(counted(demand.cpus_per_task, "CPU") + " a task");
  if (demand.threads_per_core > 0) parts.push_back(counted(demand.threads_per_core, "thread") + " a core");
  if (demand.tasks_per_core > 0) parts.push_back(counted(demand.tasks_per_core, "task") + " a core");
  if (demand.tasks_per_socket > 0) parts.push_back(counted(demand.tasks_per_socket, "task") + " a socket");
  if (demand.tasks_per_node > 0) parts.push_back(counted(demand.tasks_per_node, "task") + " a node");
  if (demand.tasks_per_gpu > 0) parts.push_back(counted(demand.tasks_per_gpu, "task") + " a GPU");
  if (demand.cpus_per_gpu > 0) parts.push_back(counted(demand.cpus_per_gpu, "CPU") + " a GPU");
  if (demand.memory_per_gpu > 0) parts.push_back(formatted("{} MB a GPU", demand.memory_per_gpu));
  if (demand.memory_per_node > 0) parts.push_back(formatted("{} MB a node", demand.memory_per_node));
  if (demand.memory_per_cpu > 0) parts.push_back(formatted("{} MB a CPU", demand.memory_per_cpu));
  for (const auto& [name, count] : demand.gres_per_node) {
    parts.push_back(formatted("{}:{} a node", name, count));
  }
  for (const auto& [name, count] : demand.gres_per_task) {
    parts.push_back(formatted("{}:{} a task", name, count));
  }
  return join(parts, ", ");
}

}  // namespace steplace
