#pragma once

// What the srun half tells the node half, through the step's environment. A user can forge all of it, so only
// code that runs as that user acts on it. The names start with SLURM_ so that they survive --export=NONE.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/binding/choice.hpp"
#include "common/core/queue/gpus.hpp"

namespace steplace {

inline constexpr const char* kSetupVariable = "SLURM_STEPLACE_ORDERS";
/// The two that slurmstepd reads as root, only to copy one variable of the step to another: the ranks' nodes
/// in PMI's form, and whether we have picked several nodes for the step.
inline constexpr const char* kPmiMappingVariable = "SLURM_STEPLACE_PMI_MAPPING";
inline constexpr const char* kSteeredVariable = "SLURM_STEPLACE_STEERED";

enum class Binder {
  slurm,
  apart,  ///< see `choose_apart`
  block,  ///< see `choose_in_block`
};

struct TaskSetup {
  std::uint32_t job = 0;
  int step = 0;
  /// See `answer::Launch`.
  std::string run;
  /// Nothing if no history is kept.
  std::optional<std::string> ledger_folder;
  std::map<std::string, std::string> variables_to_set;
  std::vector<std::string> variables_to_unset;
  bool print_bindings = false;
  bool confine = false;
  Binder binder = Binder::slurm;
  /// If not empty, `binder` is for this node only.
  std::string binder_node;
  TaskShape shape;
  /// The ids of the steps that it runs inside.
  std::vector<int> ancestors;
  bool job_has_gpus = false;
  /// Empty unless we choose its GPUs.
  std::vector<GpuShare> gpu_shares;
  /// How those go to the tasks, as in --gpu-bind.
  std::string gpu_bind;

  bool operator==(const TaskSetup&) const = default;
};

/// One line. A step that spans components of a heterogeneous job has one for each.
std::string encode_setup(const TaskSetup& setup);
/// Those for `job`. If there are none, `TaskSetup::job` is another.
TaskSetup decode_setup(const std::string& text, std::uint32_t job);

}  // namespace steplace
