#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/binding/hardware.hpp"

namespace steplace {

enum class Tie {
  unbound,  ///< all of the job's CPUs
  loose,    ///< all that the job has of some sockets or NUMA nodes, which ranks often share on purpose
  pinned,
};

struct Mask {
  IdSet cpus;
  Tie tie = Tie::pinned;
  /// As lists: the CPUs, and what they are on.
  std::string text;
  std::string cores;
  std::string sockets;
  std::string numa_nodes;
  /// The node's other masks that have a CPU of this one.
  std::vector<const Mask*> neighbours;
};

/// A job's CPUs on one node. A million tasks have few masks between them, so each is worked out once.
class NodeCpus {
 public:
  /// If `job_cpus` is empty, they are taken to be all.
  NodeCpus(Topology topology, const IdSet& job_cpus);
  NodeCpus(const NodeCpus&) = delete;
  NodeCpus& operator=(const NodeCpus&) = delete;
  ~NodeCpus() = default;

  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] const IdSet& job() const { return job_; }
  /// Slurm allocates whole cores, also to a job that asks for one thread of each.
  [[nodiscard]] const IdSet& job_cores() const { return job_cores_; }

  const Mask& mask(std::string_view list);

 private:
  [[nodiscard]] Tie tie_of(const IdSet& cpus) const;

  Topology topology_;
  IdSet job_;
  IdSet job_cores_;
  std::map<std::string, Mask, std::less<>> masks_;
};

/// "CPU 3" or "CPUs 0-3,8".
std::string listed(std::string_view noun, const IdSet& ids);

}  // namespace steplace
