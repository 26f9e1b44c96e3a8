#pragma once

// CPU sets and topology, from hwloc. The library is loaded on first use: linked in, it would slow every srun.

#include <memory>
#include <string>
#include <vector>

#include "common/binding/id_set.hpp"

struct hwloc_topology;

namespace steplace {

IdSet parse_id_list(const std::string& list);
/// "0x0F". Nothing if it is no mask.
IdSet parse_hex_mask(const std::string& mask);
std::string format_id_list(const IdSet& ids);

/// A hardware thread. Its id is the kernel's; cores and sockets are numbered from 0 in hwloc's order, as
/// Slurm's are.
struct Cpu {
  int id = 0;
  int core = 0;
  int socket = 0;
  int numa = 0;

  bool operator==(const Cpu&) const = default;
};

/// Socket by socket, and core by core.
using Topology = std::vector<Cpu>;

using Machine = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)>;
enum class Detail { cpus, caches, devices };
Machine load_machine(Detail detail);

Topology discover_topology();

/// The cores, sockets or NUMA nodes that `cpus` are on.
IdSet parts_of(const Topology& topology, const IdSet& cpus, int Cpu::* part);

/// All CPUs of those.
IdSet widen(const Topology& topology, const IdSet& cpus, int Cpu::* part);

IdSet ids_of(const Topology& topology);

/// Binds one thread; 0 means the caller. False, with errno set, if the kernel refuses.
bool bind_thread(int thread, const IdSet& cpus);

}  // namespace steplace
