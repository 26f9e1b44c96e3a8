#include "cli/commands/report/gpu_findings.hpp"

#include <map>
#include <ranges>
#include <set>

#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

using GpuRanks = std::vector<const GpuRank*>;

/// A driver may open every GPU, also those that the variables hide.
IdSet in_use_by(const GpuRank& rank) {
  IdSet open = common_to(rank.open, rank.gpus);
  return open.empty() ? rank.gpus : open;
}

Ranks bindings_of(const GpuRanks& ranks) {
  Ranks bindings;
  for (const GpuRank* rank : ranks) bindings.push_back(&rank->binding);
  return bindings;
}

bool are_of_one_launch(const GpuRanks& ranks) {
  const Binding& first = ranks[0]->binding;
  return all_of(ranks, [&](const GpuRank* rank) {
    return rank->binding.step == first.step && rank->binding.launcher == first.launcher;
  });
}

Advice advice_on_shared_gpus(const GpuRanks& ranks) {
  const GpuRank& first = *ranks[0];
  const std::string by_wrapper =
      formatted("have a wrapper script set CUDA_VISIBLE_DEVICES=${}, or its like for your GPUs",
                local_rank_variable(first.binding));
  if (!are_of_one_launch(ranks) && first.binding.launcher == 0 && first.binding.step >= 0 &&
      !first.has_moved) {
    return {
        "Slurm gives every step with --overlap the same first GPUs, and steps that name none see the same",
        "give each step --gpus=1, or as many as it needs, and --share-with in place of --overlap"};
  }
  if (!are_of_one_launch(ranks)) {
    return {"each launch counts the node's GPUs from the first",
            "give each launch other GPUs in CUDA_VISIBLE_DEVICES, or its like for your GPUs"};
  }
  if (first.has_moved)
    return {"a script gives each rank the same CUDA_VISIBLE_DEVICES, or its like", by_wrapper};
  const bool sees_more = first.gpus != in_use_by(first);
  const std::string cause = sees_more ? "each rank sees several GPUs, and its program takes the first"
                                      : "--gpu-bind gives several ranks the same GPU";
  return {cause,
          first.binding.launcher != 0 ? by_wrapper : "give srun --gpus-per-task=1, and no other GPU option"};
}

void add_overlaps(std::vector<Finding>& findings, const GpuRanks& ranks, const GpuNode& node, bool is_past) {
  std::map<IdSet, GpuRanks> by_gpus;
  IdSet unused = node.job_gpus;
  for (const GpuRank* rank : ranks) {
    const IdSet gpus = in_use_by(*rank);
    unused = without(unused, gpus);
    if (!gpus.empty()) by_gpus[gpus].push_back(rank);
  }
  for (const auto& [gpus, users] : by_gpus) {
    if (unused.empty() || users.size() <= gpus.size()) continue;
    const bool is_meant =
        are_of_one_launch(users)
            ? all_of(users, [&](const GpuRank* rank) { return rank->may_share && rank->gpus == gpus; })
            : !any_of(users, [](const GpuRank* rank) { return rank->binding.may_meet_others; });
    if (is_meant) continue;
    findings.push_back(finding_on(bindings_of(users), users[0]->binding.job, "gpu_overlap", true,
                                  formatted("{} {}, with {} unused", is_past ? "shared" : "share",
                                            listed("GPU", gpus), listed("GPU", unused)),
                                  advice_on_shared_gpus(users)));
  }
}

/// As --cpu-bind takes it.
std::string hex_mask(const IdSet& cpus) {
  std::vector<int> digits(*cpus.rbegin() / 4 + 1);
  for (const int cpu : cpus) digits[cpu / 4] |= 1 << cpu % 4;
  std::string mask = "0x";
  for (const int digit : std::views::reverse(digits)) mask += formatted("{:x}", digit);
  return mask;
}

/// A mask for each of a launch's ranks, near its GPUs and as large as the one that it has. Nothing if the job
/// has too few such CPUs that no other launch is on.
std::optional<std::string> masks_near_gpus(const GpuRanks& launch, IdSet free, const GpuNode& node) {
  std::vector<std::string> masks;
  for (const GpuRank* rank : launch) {
    const IdSet near = common_to(free, node.devices->cpus_near(in_use_by(*rank)));
    IdSet mask;
    // In the topology's order, which keeps a core's threads together.
    for (const Cpu& cpu : node.cpus->topology()) {
      if (near.contains(cpu.id) && mask.size() < rank->binding.mask->cpus.size()) mask.insert(cpu.id);
    }
    if (mask.size() < rank->binding.mask->cpus.size()) return std::nullopt;
    free = without(free, mask);
    masks.push_back(hex_mask(mask));
  }
  return join(masks, ",");
}

/// For each of a launch's ranks, one of the job's GPUs that is near it. Each is used as seldom as it can be.
std::optional<std::string> gpus_near_cpus(const GpuRanks& launch, const GpuNode& node) {
  std::map<int, int> users;
  std::vector<std::string> list;
  for (const GpuRank* rank : launch) {
    std::optional<int> best;
    for (const int gpu : node.job_gpus) {
      const bool is_near = meet(node.devices->cpus_near({gpu}), rank->binding.mask->cpus);
      if (is_near && (!best || users[gpu] < users[*best])) best = gpu;
    }
    if (!best || ++users[*best] * node.job_gpus.size() >= launch.size() + node.job_gpus.size())
      return std::nullopt;
    list.push_back(std::to_string(*best));
  }
  return join(list, ",");
}

Advice advice_on_far_gpus(const GpuRanks& launch, const GpuRanks& all, const GpuNode& node) {
  const std::string cause =
      "CPUs and GPUs were each dealt out from the first, and are not in the same order on this node";
  IdSet free = node.cpus->job();
  for (const GpuRank* rank : all) {
    if (!contains(launch, rank) && rank->binding.mask->tie != Tie::unbound)
      free = without(free, rank->binding.mask->cpus);
  }
  const Binding& first = launch[0]->binding;
  const bool is_by_srun = first.launcher == 0 && first.step >= 0;
  if (const auto masks = is_by_srun ? masks_near_gpus(launch, free, node) : std::nullopt) {
    return {cause, formatted("give srun --cpu-bind=mask_cpu:{}{}", *masks,
                             launch.size() == all.size() ? " and no -c" : " --overlap and no -c")};
  }
  if (const auto gpus = gpus_near_cpus(launch, node)) {
    return {cause, is_by_srun && !launch[0]->has_moved
                       ? formatted("give srun all of the job's GPUs, and --gpu-bind=map_gpu:{}", *gpus)
                       : formatted("have a wrapper script give the ranks the GPUs {} in the order of ${}",
                                   *gpus, local_rank_variable(first))};
  }
  return {"the job has too few CPUs near its GPUs",
          "submit the job with --gres-flags=enforce-binding, or with --exclusive"};
}

void add_far_gpus(std::vector<Finding>& findings, const GpuRanks& ranks, const GpuNode& node, bool is_past) {
  std::map<std::pair<int, int>, GpuRanks> launches;
  for (const GpuRank* rank : ranks) launches[{rank->binding.step, rank->binding.launcher}].push_back(rank);
  for (auto& [key, launch] : launches) {
    std::ranges::sort(launch, {}, [](const GpuRank* rank) { return rank->binding.rank; });
    GpuRanks far;
    IdSet gpus;
    for (const GpuRank* rank : launch) {
      const IdSet near = node.devices->cpus_near(in_use_by(*rank));
      if (near.empty() || meet(near, rank->binding.mask->cpus)) continue;
      far.push_back(rank);
      add_all(gpus, in_use_by(*rank));
    }
    if (far.empty()) continue;
    const char* const verb = far.size() == 1 ? (is_past ? "was" : "is") : (is_past ? "were" : "are");
    findings.push_back(finding_on(bindings_of(far), far[0]->binding.job, "gpu_far", false,
                                  formatted("{} on another NUMA node than {}", verb, listed("GPU", gpus)),
                                  advice_on_far_gpus(launch, ranks, node)));
  }
}

}  // namespace

std::vector<Finding> examine_gpus(const std::vector<GpuRank>& ranks, const GpuNode& node) {
  std::vector<Finding> findings;
  GpuRanks all;
  IdSet idle = node.job_gpus;
  for (const GpuRank& rank : ranks) {
    all.push_back(&rank);
    idle = without(idle, rank.gpus);
  }
  add_overlaps(findings, all, node, false);
  add_far_gpus(findings, all, node, false);
  if (!idle.empty()) {
    findings.push_back({"gpu_idle",
                        false,
                        formatted("no rank can use the job's {}", listed("GPU", idle)),
                        "the steps have asked for fewer GPUs than the job has, or a script hides some",
                        "give the ranks more with --gpus-per-task, run more ranks, or ask for fewer GPUs",
                        {}});
  }
  return findings;
}

// The ranks are looked at together just before one of them ends, when all that meet have started.
std::vector<Finding> examine_recorded_gpus(std::vector<GpuRank> ranks, const GpuNode& node) {
  std::ranges::stable_sort(ranks, {}, [](const GpuRank& rank) { return rank.binding.from; });
  std::vector<Finding> findings;
  GpuRanks running;
  const auto look = [&] {
    add_overlaps(findings, running, node, true);
    add_far_gpus(findings, running, node, true);
  };
  for (const GpuRank& rank : ranks) {
    const auto has_ended = [&](const GpuRank* other) { return other->binding.until <= rank.binding.from; };
    if (any_of(running, has_ended)) look();
    std::erase_if(running, has_ended);
    running.push_back(&rank);
  }
  look();
  std::set<std::pair<std::string, IdSet>> told;
  std::erase_if(findings,
                [&](const Finding& finding) { return !told.emplace(finding.kind, finding.steps).second; });
  return findings;
}

}  // namespace steplace
