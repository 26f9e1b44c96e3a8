#include "common/binding/choice.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "common/base/lists.hpp"

namespace steplace {
namespace {

int count_of(const Topology& cpus, int Cpu::* part) {
  return length(parts_of(cpus, ids_of(cpus), part));
}

/// The first `threads_per_core` threads of each core.
Topology usable(Topology cpus, const TaskShape& shape) {
  std::map<int, int> seen;
  std::erase_if(cpus, [&](const Cpu& cpu) {
    return shape.threads_per_core > 0 && ++seen[cpu.core] > shape.threads_per_core;
  });
  return cpus;
}

/// `chosen`, and all of `cpus` that are in the same units.
IdSet in_whole_units(const IdSet& chosen, const Topology& cpus, Unit unit) {
  const std::map<Unit, int Cpu::*> parts{
      {Unit::core, &Cpu::core}, {Unit::socket, &Cpu::socket}, {Unit::numa, &Cpu::numa}};
  const auto part = parts.find(unit);
  return part == parts.end() ? chosen : widen(cpus, chosen, part->second);
}

/// For each CPU, how many of `masks` have it. A mask of all of the job's CPUs binds nothing.
std::map<int, int> load_of(const std::vector<IdSet>& masks, const IdSet& job) {
  std::map<int, int> load;
  for (const IdSet& mask : masks) {
    if (is_within(job, mask)) continue;
    for (const int id : mask) ++load[id];
  }
  return load;
}

/// The cores that Slurm gives the step.
Topology block_of(const Topology& job, const TaskShape& shape, int tasks, Rounding rounding) {
  const int job_cores = count_of(job, &Cpu::core);
  const int threads = length(usable(job, shape)) / job_cores;
  const auto cores_for = [&](int cpus) { return (cpus + threads - 1) / threads; };
  const bool rounds_tasks = rounding == Rounding::each_task && shape.cpus > threads;
  int cores = rounds_tasks ? tasks * cores_for(shape.cpus) : cores_for(tasks * shape.cpus);
  if (tasks == job_cores) cores = job_cores;
  Topology block = job;
  block.resize(std::min(length(job), cores * (length(job) / job_cores)));
  return block;
}

/// Without --cpu-bind, Slurm binds only if the tasks' CPUs come out even with the step's units of some kind.
Unit automatic_unit(const Topology& block, const TaskShape& shape, int tasks) {
  const int wanted = tasks * shape.cpus;
  if (shape.threads_per_core > 0) return Unit::thread;
  if (wanted == count_of(block, &Cpu::core)) return Unit::core;
  return wanted == length(block) ? Unit::thread : Unit::none;
}

}  // namespace

Topology cpus_of_cores(const Topology& machine, const IdSet& cores) {
  const int count = count_of(machine, &Cpu::core);
  IdSet real;
  for (const int core : cores) real.insert(core % count);
  Topology cpus = machine;
  std::erase_if(cpus, [&](const Cpu& cpu) { return !real.contains(cpu.core); });
  return cpus;
}

IdSet choose_apart(const Topology& job, const TaskShape& shape, const Neighbours& neighbours) {
  const IdSet all = ids_of(job);
  auto apart = load_of(neighbours.set_apart, all);
  auto by_slurm = load_of(neighbours.bound_by_slurm, all);
  auto by_ancestors = load_of(neighbours.ancestors, all);
  std::map<int, int> core_load;
  for (const Cpu& cpu : job) core_load[cpu.core] += apart[cpu.id] + by_slurm[cpu.id];

  const Topology allowed = usable(job, shape);
  Topology order(allowed.rbegin(), allowed.rend());
  const auto key = [&](const Cpu& cpu) {
    return std::tuple(apart[cpu.id], by_slurm[cpu.id], !neighbours.near_gpus.contains(cpu.id),
                      by_ancestors[cpu.id] == 0, core_load[cpu.core]);
  };
  std::stable_sort(order.begin(), order.end(), [&](const Cpu& a, const Cpu& b) { return key(a) < key(b); });
  order.resize(std::min(length(order), shape.cpus));
  return in_whole_units(ids_of(order), job, shape.unit);
}

IdSet choose_in_block(const Topology& job, const TaskShape& shape, int task, int tasks, Rounding rounding) {
  const Topology block = block_of(job, shape, tasks, rounding);
  const Topology allowed = usable(block, shape);
  const Unit unit = shape.unit == Unit::automatic ? automatic_unit(block, shape, tasks) : shape.unit;
  if (unit == Unit::none) return ids_of(block);

  // Tasks take threads in order. One that is bound to cores starts on a core of its own.
  const int threads = length(allowed) / count_of(allowed, &Cpu::core);
  const int stride = unit == Unit::core ? (shape.cpus + threads - 1) / threads * threads : shape.cpus;
  IdSet chosen;
  for (int at = 0; at < shape.cpus; ++at) chosen.insert(allowed[(task * stride + at) % length(allowed)].id);
  return in_whole_units(chosen, unit == Unit::numa ? job : block, unit);
}

}  // namespace steplace
