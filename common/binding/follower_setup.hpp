#pragma once

// What the follower is told when it starts, as its one argument.

#include <cstdint>
#include <optional>
#include <string>

#include "common/binding/devices.hpp"

namespace steplace {

inline constexpr const char* kFollowerProgram = "steplace-follow";

struct FollowerSetup {
  std::uint32_t job = 0;
  /// The process whose descendants are followed. 0 for the step's slurmstepd.
  int head = 0;
  std::string node;
  /// Slurm's numbers of the cores that the job has on the node, and of those that the step may use.
  std::string job_cores;
  std::string step_cores;
  bool confine = false;
  /// Nothing if no history is kept.
  std::optional<std::string> ledger_folder;
  /// For a step that no srun has started: the job may have no ledger yet.
  bool starts_ledger = false;
  /// Empty unless the job has GPUs.
  Devices devices;

  bool operator==(const FollowerSetup&) const = default;
};

std::string encode(const FollowerSetup& setup);
FollowerSetup decode_follower_setup(const std::string& text);

}  // namespace steplace
