#pragma once

// Everything that differs between Slurm's releases, and the exports that its headers leave out.

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurm_version.h>

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>

#define STEPLACE_SLURM_SINCE(major, minor) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(major, minor, 0))

extern "C" {
/// slurm.conf as this process has read it. Looking at it costs no request.
extern slurm_conf_t slurm_conf;
void slurm_xfree(void** memory);
void slurm_msg_t_init(void* message);
int slurm_send_recv_controller_rc_msg(void* message, int* answer, void* cluster);
}

namespace steplace::release {

/// Without SHOW_LOCAL, each look-up first asks the controller whether it is in a federation.
inline constexpr std::uint16_t kShown = SHOW_ALL | SHOW_LOCAL;

#if STEPLACE_SLURM_SINCE(25, 11)
inline constexpr unsigned kTracksMemory = SELECT_MEMORY;
inline constexpr unsigned kOneTaskPerCore = SELECT_ONE_TASK_PER_CORE;
#else
inline constexpr unsigned kTracksMemory = CR_MEMORY;
inline constexpr unsigned kOneTaskPerCore = CR_ONE_TASK_PER_CORE;
#endif

/// Whether each task of a step counts in whole cores. Later, only their sum does.
inline constexpr bool kRoundsEachTaskToCores = SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(23, 2, 3);

/// Whether --ntasks-per-node counts for the least nodes of -N MIN-MAX. Later, it counts for the most.
inline constexpr bool kCountsTasksOnLeastNodes = !STEPLACE_SLURM_SINCE(23, 2);

/// Whether it counts for the least nodes again once srun has dropped an inherited SLURM_NTASKS.
inline constexpr bool kInheritedTasksMeanLeastNodes =
    STEPLACE_SLURM_SINCE(24, 5) && !STEPLACE_SLURM_SINCE(24, 11);

/// Whether --ntasks-per-node gives further ranks to the "*" of a --multi-prog file.
inline constexpr bool kCountsRestOfPrograms = STEPLACE_SLURM_SINCE(23, 2);

/// Whether --gpu-bind and its like hold for a task that is its step's only one on the node.
inline constexpr bool kBindsLoneTaskToGpus = STEPLACE_SLURM_SINCE(25, 11);

/// Whether a binding is to "gres/gpu" rather than "gpu".
inline constexpr bool kNamesGpusAsTres = STEPLACE_SLURM_SINCE(23, 11);

/// Whether srun raises the least node count to that of -w.
inline constexpr bool kListRaisesLeastNodes = !STEPLACE_SLURM_SINCE(23, 2);

/// Whether -c without -n fills the whole job with tasks, whatever -N and -x say. Later, it fills the step's
/// nodes.
inline constexpr bool kCountsCpusOfWholeJob = !STEPLACE_SLURM_SINCE(24, 5);

/// Whether --ntasks-per-gpu counts the GPUs of --gres on each node. Before, it counts them once.
inline constexpr bool kCountsGpusOfEachNode = STEPLACE_SLURM_SINCE(23, 11);

/// Whether srun tells the tasks of its GPU options.
inline constexpr bool kExportsGpuOptions = STEPLACE_SLURM_SINCE(23, 2);

/// Whether --cpus-per-gpu implies --exact.
inline constexpr bool kCpusPerGpuIsExact = STEPLACE_SLURM_SINCE(23, 11);

/// Whether a block layout may follow the order of a topology plugin, rather than that of the nodes.
inline constexpr bool kMayLayOutByTopology = STEPLACE_SLURM_SINCE(26, 5);

/// Copies and frees a string that Slurm allocated.
inline std::optional<std::string> take_string(char* text) {
  if (text == nullptr) return std::nullopt;
  std::string copy = text;
  void* memory = text;
  slurm_xfree(&memory);
  return copy;
}

inline slurm_step_id_t step_key(std::uint32_t job, std::uint32_t step = NO_VAL) {
  slurm_step_id_t key{};
  key.job_id = job;
  key.step_id = step;
  key.step_het_comp = NO_VAL;
  return key;
}

#if STEPLACE_SLURM_SINCE(26, 5)
inline slurm_step_id_t job_key(std::uint32_t job) {
  return step_key(job);
}
#else
inline std::uint32_t job_key(std::uint32_t job) {
  return job;
}
#endif

inline int get_steps(std::uint32_t job, job_step_info_response_msg_t** answer) {
#if STEPLACE_SLURM_SINCE(25, 11)
  auto key = step_key(job);
  return slurm_get_job_steps(&key, answer, kShown);
#else
  return slurm_get_job_steps(0, job, NO_VAL, answer, kShown);
#endif
}

/// From 24.05 on, a job's steps may be managed on its batch host rather than by the controller.
inline bool has_step_manager([[maybe_unused]] const slurm_job_info_t& job) {
#ifdef STEPMGR_ENABLED
  return (job.bitflags & STEPMGR_ENABLED) != 0;
#else
  return false;
#endif
}

inline constexpr bool kHasStepManagers = STEPLACE_SLURM_SINCE(24, 5);

/// 23.11 and 25.11 have each changed the parameters of this call.
template <typename Kill>
void kill_with(Kill* kill, std::uint32_t job, int step) {
  if constexpr (std::is_invocable_v<Kill, slurm_step_id_t*, int, int>) {
    auto key = step_key(job, step);
    kill(&key, SIGKILL, 0);
  } else if constexpr (std::is_invocable_v<Kill, int, int, int, int>) {
    kill(job, step, SIGKILL, 0);
  } else {
    kill(job, step, SIGKILL);
  }
}

template <typename JobUpdate>
void address_to(JobUpdate& update, std::uint32_t job) {
  if constexpr (requires { update.step_id; }) {
    update.step_id = step_key(job);
  } else {
    update.job_id = job;
  }
}

template <typename StepInfo>
const char* allocated_resources(const StepInfo& step) {
  if constexpr (requires { step.tres_fmt_alloc_str; }) {
    return step.tres_fmt_alloc_str;
  } else {
    return step.tres_alloc_str;
  }
}

/// The part of Slurm's private `slurm_msg_t` that a sender fills in.
struct MessageFields {
  void* data;
#if !STEPLACE_SLURM_SINCE(24, 5)
  std::uint32_t data_size;
#endif
  std::uint16_t flags;
  std::uint8_t hash_index;
#if STEPLACE_SLURM_SINCE(25, 5)
  char* certificate;
  void* connection;
#endif
#if STEPLACE_SLURM_SINCE(25, 11)
  bool mutual_tls;
#endif
  std::uint16_t type;
  std::uint16_t protocol_version;
};

/// A later release may lay its messages out otherwise, so it is sent none.
inline constexpr bool kMessageFieldsKnown = !STEPLACE_SLURM_SINCE(26, 6);

}  // namespace steplace::release
