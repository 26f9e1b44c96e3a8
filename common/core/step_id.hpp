#pragma once

// Steps' ids, as Slurm writes them.

#include <cstdint>
#include <optional>
#include <string>

namespace steplace {

/// Slurm's numbers for the steps that no srun starts, and ours for what runs in no step at all.
inline constexpr int kExternStep = -4;
inline constexpr int kBatchStep = -5;
inline constexpr int kInteractiveStep = -6;
inline constexpr int kShellStep = -7;

/// "3" or "batch".
std::string step_word(int step);
/// The other way round.
std::optional<int> parse_step_word(const std::string& word);

/// "42.3" or "42.batch".
std::string full_id(std::uint32_t job, int step);

struct StepId {
  std::uint32_t job = 0;
  int step = 0;
};

/// From a process's command line, if that is a slurmstepd's.
std::optional<StepId> step_of_title(const std::string& title);

}  // namespace steplace
