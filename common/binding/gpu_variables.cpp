#include "common/binding/gpu_variables.hpp"

#include <array>
#include <ranges>

#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/core/markers.hpp"

namespace steplace {
namespace {

using Gpus = std::vector<int>;

/// Slurm sets each of these that the site wants, with an entry for each GPU in its own variable.
constexpr std::array kVendorVariables{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK",
                                      "GPU_DEVICE_ORDINAL"};

/// The batch step's variable leaks into a step that has no GPUs. From 26.05 the batch step has an id too.
const char* slurms_variable(const std::optional<std::string>& step_id) {
  return parse_int(step_id.value_or("")).value_or(-1) >= 0 ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS";
}

/// The marker has more than Slurm's variable only if we have chosen among them.
Gpus truer_of(const Gpus& told, const std::optional<std::string>& marker) {
  const Gpus offered = parse_indexes(marker.value_or(""));
  return offered.size() == told.size() ? offered : told;
}

Gpus given_to_task(const Variables& variables) {
  const auto told = variables.text(slurms_variable(variables.text("SLURM_STEP_ID")));
  return truer_of(parse_indexes(told.value_or("")), variables.text(kOfferedGpusMarker));
}

/// As the vendors' libraries do, up to the first entry that is no place in `all`. Nothing for a list of
/// UUIDs.
std::optional<Gpus> picked_by(const std::optional<std::string>& list, const Gpus& all) {
  if (!list || list->starts_with("GPU-") || list->starts_with("MIG-")) return std::nullopt;
  Gpus gpus;
  for (const int place : parse_indexes(*list)) {
    if (place >= length(all)) break;
    gpus.push_back(all[place]);
  }
  return gpus;
}

}  // namespace

std::vector<int> parse_indexes(const std::string& list) {
  constexpr int kMostGpus = 1024;
  std::vector<int> indexes;
  for (const auto& entry : split(list, ", ")) {
    // Intel's may name a tile: "0.1".
    const int index = parse_int(entry.substr(0, entry.find('.'))).value_or(-1);
    if (index < 0 || index >= kMostGpus) break;
    indexes.push_back(index);
  }
  return indexes;
}

IdSet gpus_at_launch(const Variables& variables) {
  return std::ranges::to<IdSet>(given_to_task(variables));
}

bool has_untrue_gpus(const Variables& variables, const Devices& devices) {
  const int count = length(given_to_task(variables));
  return devices.are_constrained && !variables.text(kOfferedGpusMarker) && count > 0 &&
         count < variables.number("SLURM_GPUS_ON_NODE");
}

IdSet visible_gpus(const Variables& variables, const Devices& devices) {
  const Gpus given = given_to_task(variables);
  const auto before_our_choice = variables.text(kOfferedGpusMarker);
  if (given.empty() && !before_our_choice) return {};
  Gpus reachable = before_our_choice ? parse_indexes(*before_our_choice) : given;
  if (!devices.are_constrained) {
    const int count = std::max(length(devices.gpus), reachable.empty() ? 0 : std::ranges::max(reachable) + 1);
    reachable = std::views::iota(0, count) | std::ranges::to<Gpus>();
  }
  Gpus seen = given;
  auto within = variables.text("HIP_VISIBLE_DEVICES");
  if (devices.are_amds && variables.text("ROCR_VISIBLE_DEVICES")) {
    seen = picked_by(variables.text("ROCR_VISIBLE_DEVICES"), reachable).value_or(given);
    if (!within) within = variables.text("CUDA_VISIBLE_DEVICES");
  } else {
    // The program goes by the one that its wrapper has changed.
    for (const char* name : kVendorVariables) {
      if (seen == given) seen = picked_by(variables.text(name), reachable).value_or(given);
    }
  }
  return std::ranges::to<IdSet>(picked_by(within, seen).value_or(seen));
}

std::map<std::string, std::string> variables_for(const IdSet& gpus, int of_step, const FindVariable& find,
                                                 const Devices& devices) {
  const char* const slurms = slurms_variable(find("SLURM_STEP_ID"));
  const std::string by_slurm = find(slurms).value_or("");
  const Gpus offered = truer_of(parse_indexes(by_slurm), find(kOfferedGpusMarker));
  const auto only_ours = [&](const std::vector<std::string>& entries, bool counts_anew) {
    std::vector<std::string> kept;
    for (std::size_t at = 0; at < offered.size(); ++at) {
      if (gpus.contains(offered[at])) kept.push_back(counts_anew ? std::to_string(kept.size()) : entries[at]);
    }
    return join(kept, ",");
  };
  if (offered.empty()) return {};
  std::map<std::string, std::string> variables{
      {slurms, only_ours(offered | std::views::transform([](int gpu) { return std::to_string(gpu); }) |
                             std::ranges::to<std::vector>(),
                         false)},
      {"SLURM_GPUS_ON_NODE", std::to_string(of_step)},
      {kOfferedGpusMarker, find(kOfferedGpusMarker).value_or(by_slurm)}};
  for (const std::string name : kVendorVariables) {
    const auto entries = split(find(name.c_str()).value_or(""), ",");
    // One with other entries is the user's own.
    if (entries.size() != offered.size()) continue;
    const std::string list = only_ours(
        entries, devices.are_amds && find("ROCR_VISIBLE_DEVICES") && name != "ROCR_VISIBLE_DEVICES");
    // To some libraries, an empty list means all.
    variables[name] = list.empty() ? "-1" : list;
  }
  return variables;
}

bool may_share_gpus(const Variables& variables, const IdSet& gpus) {
  const std::string bind =
      variables.text("SLURMD_TRES_BIND").value_or("") + variables.text("SLURM_TRES_BIND").value_or("");
  return variables.number("SLURM_GPUS_ON_NODE") == length(gpus) || variables.text("SLURM_NTASKS_PER_TRES") ||
         (gpus == gpus_at_launch(variables) && (bind.contains("single:") || bind.contains("_gpu:")));
}

}  // namespace steplace
