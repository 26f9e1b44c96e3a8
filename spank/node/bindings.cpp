#include "spank/node/bindings.hpp"

#include <cstdio>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/process.hpp"
#include "common/base/slow_files.hpp"
#include "common/binding/local_records.hpp"
#include "common/binding/records.hpp"
#include "common/core/markers.hpp"
#include "common/core/queue/step.hpp"
#include "common/core/request/launchers.hpp"
#include "common/slurm/release.hpp"
#include "spank/node/step_facts.hpp"
#include "spank/node/step_gpus.hpp"
#include "spank/node/step_lines.hpp"

namespace steplace {
namespace {

/// A folder may be missing, full or read-only on this node, and the task must run all the same.
template <typename Work>
void if_possible(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    slurm_verbose("steplace: %s", error.what());
  }
}

Neighbours neighbours_of(const std::vector<TaskRecord>& tasks, const TaskSetup& setup) {
  Neighbours neighbours;
  for (const TaskRecord& task : tasks) {
    if (task.step != setup.step && !is_alive(task)) continue;
    auto& masks = task.set_apart ? neighbours.set_apart : neighbours.bound_by_slurm;
    (contains(setup.ancestors, task.step) ? neighbours.ancestors : masks)
        .push_back(parse_id_list(task.cpus_allowed));
  }
  return neighbours;
}

void bind_to(const IdSet& cpus) {
  if (!bind_thread(0, cpus)) {
    fail("cannot bind the task to CPUs {}: {}; give --cpu-bind=none to run it unbound", format_id_list(cpus),
         errno_text());
  }
}

Topology job_cpus(spank_t spank, const Topology& machine) {
  Topology job = cpus_of_cores(machine, parse_id_list(cores_of(spank, S_JOB_ALLOC_CORES)));
  if (job.empty()) {
    fail("Slurm does not say which cores the job has here; give --cpu-bind=none to run unbound");
  }
  return job;
}

IdSet free_cpus(const Topology& job, const Neighbours& neighbours) {
  IdSet cpus = ids_of(job);
  for (const auto* masks : {&neighbours.set_apart, &neighbours.bound_by_slurm}) {
    for (const IdSet& mask : *masks) cpus = mask.size() < job.size() ? without(cpus, mask) : cpus;
  }
  return cpus;
}

IdSet choose_cpus(spank_t spank, const TaskSetup& setup, const Topology& job, Neighbours neighbours,
                  bool has_records) {
  if (setup.binder == Binder::apart) {
    // Without records, the step's own tasks at least come to the same choices in turn.
    for (int earlier = has_records ? 0 : item<int>(spank, S_TASK_ID); earlier > 0; --earlier) {
      neighbours.set_apart.push_back(choose_apart(job, setup.shape, neighbours));
    }
    return choose_apart(job, setup.shape, neighbours);
  }
  return choose_in_block(job, setup.shape, item<int>(spank, S_TASK_ID),
                         static_cast<int>(item<std::uint32_t>(spank, S_JOB_LOCAL_TASK_COUNT)),
                         release::kRoundsEachTaskToCores ? Rounding::each_task : Rounding::whole_step);
}

void print(const TaskRecord& task, const TaskSetup& setup, const std::string& node,
           const Topology& topology) {
  const IdSet cpus = parse_id_list(task.cpus_allowed);
  const auto parts = [&](int Cpu::* part) { return format_id_list(parts_of(topology, cpus, part)); };
  const std::string line = formatted(
      "steplace: step {} rank {} on {}: Cpus_allowed {} (cores {}, sockets {}, NUMA nodes {}), Mems_allowed "
      "{}{}\n",
      full_id(setup.job, task.step), task.rank, node, task.cpus_allowed, parts(&Cpu::core),
      parts(&Cpu::socket), parts(&Cpu::numa), task.mems_allowed,
      task.gpus.empty() ? "" : ", GPUs " + task.gpus);
  dprintf(fileno(stderr), "%s", line.c_str());
}

void add_to_ledger(const TaskRecord& task, const NodeRecords& records, const LocalRecords& local,
                   bool job_has_gpus) {
  const auto lines = add_task_line(task_line(task));
  // The node's first lines bring its topology along.
  if (lines && append_to_file(records.tasks_path(), *lines) == Appended::at_the_start) {
    if_possible([&] { records.keep(local.topology()); });
    if (job_has_gpus) if_possible([&] { records.keep(local.devices()); });
  }
}

}  // namespace

void bind_and_record(spank_t spank, const TaskSetup& setup) {
  const std::string node = node_of(spank);
  const LocalRecords local(setup.job, node, setup.run);
  const bool binds =
      setup.binder != Binder::slurm && (setup.binder_node.empty() || setup.binder_node == node);
  const Topology machine = binds || setup.print_bindings ? local.topology() : Topology{};

  const Topology job = binds ? job_cpus(spank, machine) : Topology{};
  StepGpus gpus(spank, setup, local);

  std::optional<LocalRecords::Turn> turn;
  Neighbours neighbours;
  for (;; gpus.pause()) {
    if_possible([&] { turn.emplace(local); });
    const auto others = turn && (binds || gpus.are_ours()) ? turn->tasks() : std::vector<TaskRecord>{};
    if (binds) neighbours = neighbours_of(others, setup);
    if (!gpus.are_ours() || gpus.try_to_choose(others, free_cpus(job, neighbours))) break;
    turn.reset();
  }
  neighbours.near_gpus = gpus.near_cpus();
  if (binds) bind_to(choose_cpus(spank, setup, job, neighbours, turn.has_value()));

  TaskRecord task = record_of_this_process();
  task.step = setup.step;
  task.rank = static_cast<int>(item<std::uint32_t>(spank, S_TASK_GLOBAL_ID));
  task.set_apart = binds && setup.binder == Binder::apart;
  task.no_rank = is_launcher(program_of(spank)) || step_variable(spank, kHolderMarker);
  gpus.give_to(task);
  if (turn) if_possible([&] { turn->add(task); });
  turn.reset();

  if (item<int>(spank, S_TASK_ID) == 0) task.job_cores = cores_of(spank, S_JOB_ALLOC_CORES);
  if (setup.ledger_folder)
    add_to_ledger(task, NodeRecords(*setup.ledger_folder, node), local, setup.job_has_gpus);
  spank_setenv(spank, kLaunchMarker, formatted("{}:{}", task.pid, task.cpus_allowed).c_str(), 1);
  if (setup.print_bindings && !task.no_rank) print(task, setup, node, machine);
}

}  // namespace steplace
