#include "spank/node/gpu_choice.hpp"

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/binding/hardware.hpp"

namespace steplace {
namespace {

/// The task's entry in "0,1*2,3", which starts over for further tasks.
std::string entry_for(const std::string& list, int task) {
  std::vector<std::pair<std::string, int>> entries;
  std::int64_t count = 0;
  for (const auto& entry : split(list, ",")) {
    const auto parts = split(entry, "*");
    const int times = parts.size() > 1 ? std::max(parse_int(parts[1]).value_or(1), 1) : 1;
    entries.emplace_back(parts.empty() ? "" : parts[0], times);
    count += times;
  }
  std::int64_t place = task % std::max<std::int64_t>(count, 1);
  for (const auto& [entry, times] : entries) {
    place -= times;
    if (place < 0) return entry;
  }
  return "";
}

/// Places among the step's `count` GPUs. None for a kind that goes by no places.
IdSet places_for(const std::string& kind, const std::string& value, int task, int count) {
  const int number = std::max(parse_int(value).value_or(1), 1);
  if (kind == "single") return {task / number % count};
  if (kind == "map_gpu") return {static_cast<int>(std::strtol(entry_for(value, task).c_str(), nullptr, 0))};
  if (kind == "mask_gpu") return parse_hex_mask(entry_for(value, task));
  IdSet places;
  for (int at = 0; kind == "per_task" && at < std::min(number, count); ++at) {
    places.insert(static_cast<int>((std::int64_t{task} * number + at) % count));
  }
  return places;
}

}  // namespace

std::optional<IdSet> pick_gpus(const std::vector<GpuCount>& wanted, IdSet free, const Devices& devices,
                               const IdSet& free_cpus) {
  IdSet picked;
  for (const auto& [count, among] : wanted) {
    auto fitting = std::ranges::to<std::vector>(among.empty() ? free : common_to(free, parse_id_list(among)));
    if (length(fitting) < count) return std::nullopt;
    std::ranges::stable_partition(fitting,
                                  [&](int gpu) { return meet(devices.cpus_near({gpu}), free_cpus); });
    picked.insert(fitting.begin(), fitting.begin() + count);
    free = without(free, picked);
  }
  return picked;
}

IdSet gpus_of_task(const IdSet& gpus, const std::string& bind, int task, const Devices& devices,
                   const IdSet& cpus) {
  const auto all = std::ranges::to<std::vector>(gpus);
  if (all.empty()) return {};
  std::string rule = lower(bind);
  if (rule.starts_with("verbose,")) rule.erase(0, rule.find(',') + 1);
  const auto colon = std::min(rule.find(':'), rule.size());
  const std::string kind = rule.substr(0, colon);

  IdSet own;
  for (const int place : places_for(kind, rule.substr(std::min(colon + 1, rule.size())), task, length(all))) {
    if (place < 0 || place >= length(all)) {
      fail(
          "--gpu-bind={} names GPU {}, but the step has {} here, numbered from 0; ask for more, or name "
          "others",
          bind, place, counted(length(all), "GPU"));
    }
    own.insert(all[place]);
  }
  if (kind == "closest") {
    const IdSet near = cpus.empty() ? devices.cpus_near({all[task % all.size()]}) : cpus;
    for (const int gpu : all) {
      if (meet(devices.cpus_near({gpu}), near)) own.insert(gpu);
    }
  }
  return own.empty() ? gpus : own;
}

}  // namespace steplace
