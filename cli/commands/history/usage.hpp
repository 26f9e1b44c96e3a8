#pragma once

// What became of an allocation's node time.

#include <array>
#include <vector>

#include "common/core/queue/step.hpp"

namespace steplace {

/// Why a node had no running step. Where several hold at once, the first counts.
enum class Idle { starting, no_fit, lane_cap, dependency, no_work, tail };

struct IdleCause {
  const char* key;
  const char* words;
};

/// In the order of `Idle`.
inline constexpr std::array kIdleCauses{
    IdleCause{"starting", "a step had the node, and was starting"},
    IdleCause{"no_fit", "the waiting steps needed more or other nodes"},
    IdleCause{"lane_cap", "the waiting steps' lanes were at their caps"},
    IdleCause{"dependency", "the waiting steps came after others"},
    IdleCause{"no_work", "no step was waiting"},
    IdleCause{"tail", "no steps were left to start"},
};

/// The queue, from one moment until the next spell's.
struct Spell {
  Micros from = 0;
  int waiters = 0;
  /// For the nodes that no step had.
  Idle cause = Idle::no_work;
};

struct Usage {
  /// The first step's arrival, and the last thing that happened.
  Micros from = 0;
  Micros until = 0;
  /// In node-seconds. Busy and idle add up to the total.
  double total = 0;
  double busy = 0;
  std::array<double, kIdleCauses.size()> idle{};
  /// In CPU-seconds: all that the job had, and those that the running steps' tasks asked for.
  double cpus_total = 0;
  double cpus_asked = 0;
  std::vector<Spell> spells;
};

/// When a step did what, in order, even if the clocks of two hosts disagree. What it never did takes no time.
struct Times {
  Times(const Step& step, Micros until);

  Micros arrived;
  Micros granted;
  Micros started;
  Micros ended;
};

/// `steps` are in order of arrival. `present` is now for a running job, else 0.
Usage measure_usage(const Allocation& allocation, const std::vector<Step>& steps, Micros present);

}  // namespace steplace
