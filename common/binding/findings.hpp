#pragma once

#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/binding/records.hpp"

namespace steplace {

/// A task, and when its step ran.
struct PlacedTask {
  TaskRecord record;
  Micros from = 0;
  Micros until = 0;
};

/// Tasks that were confined to the same CPUs at one time, and outnumbered them.
struct Overlap {
  std::string cpus;
  std::vector<TaskRecord> tasks;
};

/// For the tasks of one node: the worst moment of each mask that had one.
std::vector<Overlap> find_overlaps(const std::vector<PlacedTask>& tasks);

}  // namespace steplace
