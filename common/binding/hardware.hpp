#pragma once

// CPU sets and topology, from hwloc. The library is loaded on first use: linked in, it would slow every srun.

#include <set>
#include <string>
#include <vector>

namespace steplace {

/// The kernel's ids, of CPUs or of anything else that it lists as "0-3,8".
using IdSet = std::set<int>;

IdSet parse_id_list(const std::string& list);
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

Topology discover_topology();

/// The cores, sockets or NUMA nodes that `cpus` are on.
IdSet parts_of(const Topology& topology, const IdSet& cpus, int Cpu::*part);

}  // namespace steplace
