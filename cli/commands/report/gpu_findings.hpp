#pragma once

// What is wrong with the GPUs of one node's ranks. Pure functions.

#include <vector>

#include "cli/commands/report/findings.hpp"

namespace steplace {

struct GpuRank {
  Binding binding;
  /// Those that it sees, and those that it has open.
  IdSet gpus;
  IdSet open;
  /// Whether something has changed its variables since its launch.
  bool has_moved = false;
  /// See `may_share_gpus`.
  bool may_share = false;
};

struct GpuNode {
  IdSet job_gpus;
  const Devices* devices;
  const NodeCpus* cpus;
};

/// For the job's ranks that run now.
std::vector<Finding> examine_gpus(const std::vector<GpuRank>& ranks, const GpuNode& node);

/// For ranks that each ran for a span of time.
std::vector<Finding> examine_recorded_gpus(std::vector<GpuRank> ranks, const GpuNode& node);

}  // namespace steplace
