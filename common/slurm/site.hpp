#pragma once

// What this cluster's slurm.conf says. None of it asks the controller.

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace steplace::site {

/// For programs; srun and slurmstepd have read the file already.
void read_slurm_conf();

std::string cluster_name();
std::string slurm_conf_path();
std::string plugstack_path();
/// Where Slurm looks for a plugin that has no absolute path, with colons.
std::string plugin_folders();
/// What srun takes for --mpi.
std::string default_mpi();
bool tracks_memory();
bool has_one_task_per_core();
/// Whether Slurm binds each task, rather than leaving all of a step's CPUs to all of its tasks.
bool binds_tasks();
/// What it binds to when the user does not say: "threads", "cores", "sockets", "ldoms", or empty to decide by
/// itself.
std::string default_binding();

/// Whether a task can open only its own GPUs, which are then numbered from 0.
bool constrains_devices();
/// The device files that gres.conf gives for the GPUs of `node`, in the order of Slurm's indexes.
std::vector<std::string> gpu_files(const std::string& node);

/// SrunPortRange, with both ends.
std::optional<std::pair<int, int>> srun_ports();
/// The first controller's name or address.
std::string controller_host();

/// The release that this build is for: "24.11".
std::string slurm_series();
/// The same of a version number in Slurm's form.
std::string series_of(unsigned version);

}  // namespace steplace::site
