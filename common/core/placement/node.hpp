#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace steplace {

/// Generic resources by name. A typed one counts under both names: "gpu" and "gpu:a100".
using Gres = std::map<std::string, std::int64_t>;

/// Memory that Slurm does not track.
inline constexpr std::int64_t kAnyMemory = std::int64_t{1} << 50;

struct Resources {
  int cpus = 0;
  std::int64_t memory_mb = kAnyMemory;
  Gres gres;

  Resources& operator-=(const Resources& taken) {
    cpus -= taken.cpus;
    memory_mb -= taken.memory_mb;
    for (const auto& [name, count] : taken.gres) gres[name] -= count;
    return *this;
  }
  bool operator==(const Resources&) const = default;
};

/// A node, and what the job has of it.
struct Node {
  std::string name;
  std::string host_name;
  std::string address;
  std::string features;
  int sockets = 1;
  int threads_per_core = 1;
  Resources resources;
  /// Slurm's indexes of the job's GPUs, by type: {"a100", "0-1,3"}. The type may be empty.
  std::map<std::string, std::string> gpus;
  /// It has failed under --no-kill, or the job has given it back.
  bool lost = false;

  bool operator==(const Node&) const = default;
};

/// A position in `Allocation::nodes`.
using NodeIndex = int;

}  // namespace steplace
