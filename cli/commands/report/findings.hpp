#pragma once

// What is wrong with the bindings on one node. Pure functions.

#include <cstdint>
#include <string>
#include <vector>

#include "cli/commands/report/advice.hpp"
#include "common/binding/rank.hpp"

namespace steplace {

struct Finding {
  std::string kind;
  /// A fault costs time for sure, or takes what belongs to others. The rest may be meant.
  bool is_fault = false;
  std::string summary;
  std::string cause;
  std::string cure;
  /// The job's steps that it is about; none if it is about the job.
  IdSet steps;
};

/// `deed` follows the names of `ranks`.
Finding finding_on(const Ranks& ranks, std::uint32_t job, const char* kind, bool is_fault,
                   const std::string& deed, Advice advice);

/// For the ranks that `job` has on the node now. `cpus` are of that node.
std::vector<Finding> examine(const NodeView& view, NodeCpus& cpus, std::uint32_t job);

/// For what was recorded, which is only masks and times.
std::vector<Finding> examine_records(const std::vector<Binding>& bindings, const NodeCpus& cpus);

/// For ranks that the follower has brought back from `escaped_to`.
Finding confinement_of(const std::vector<const Binding*>& ranks, const IdSet& escaped_to);

/// For ranks of one step that the follower saw with too many busy threads: `threads` on `cpus`, for the
/// first.
Finding past_crowding_of(const Ranks& ranks, int threads, const IdSet& cpus);

/// The CPUs that a rank works on: those of its main thread, and of each other that does a real part of the
/// work. A runtime's helper thread may be bound anywhere.
std::string working_cpus(const Rank& rank);

}  // namespace steplace
