#pragma once

// Who has a node's GPUs. Slurm gives each step with --overlap the first ones, and counts none. So such a step
// is given all of the job's, and the plugin on each node narrows that to some that are free. The queue only
// counts, so that there are enough.

#include <string>
#include <vector>

#include "common/core/queue/state.hpp"

namespace steplace {

/// Whether the step asks for a number of GPUs by options of its own.
bool names_gpus(const Step& step);

/// Whether it gets the job's GPUs for want of such options. It keeps them from strangers, but not from its
/// relatives and partners.
bool takes_jobs_gpus(const Step& step);

/// Whether it asks for GPUs in either way, and we could choose them.
bool can_have_gpus_chosen(const Step& step);

/// The nearest ancestor that names GPUs on `node`. The step takes its own from those.
const Tenant* gpu_lender(const State& state, const Step& step, NodeIndex node);

/// Whether a step on `node` has GPUs that Slurm takes for free.
bool has_uncounted_gpus(const State& state, NodeIndex node);

/// Whether `tenant` has GPUs on `node` that `step` must not get. The lender has none such.
bool keeps_gpus_from(const State& state, const Step& tenant, const Step& step, NodeIndex node,
                     bool is_stranger);

/// How many of the job's GPUs on `node` are out of `step`'s reach because of `tenant`, if we choose.
Gres gpus_out_of_reach(const State& state, const Tenant& tenant, const Step& step, NodeIndex node,
                       bool is_stranger);

/// How many of the job's GPUs on `node` are some step's.
int gpus_in_use(const State& state, NodeIndex node);

/// So many of the GPUs with those indexes. An empty list stands for all.
struct GpuCount {
  int count = 0;
  std::string among;

  auto operator<=>(const GpuCount&) const = default;
};

/// What some nodes need to know to choose a step's GPUs.
struct GpuShare {
  /// A host list.
  std::string nodes;
  /// Empty for a step that names no GPUs. That gets all that are left.
  std::vector<GpuCount> wanted;
  /// The ids of the lender, and of the steps whose GPUs it must not get.
  int lender = kUnknown;
  std::vector<int> users;

  auto operator<=>(const GpuShare&) const = default;
};

/// What `step` takes of each of its nodes, in the order of `shares`. --gpus is dealt out over them.
std::vector<std::vector<GpuCount>> wanted_gpus(const Allocation& allocation, const Step& step);

}  // namespace steplace
