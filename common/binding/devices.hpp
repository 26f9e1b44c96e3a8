#pragma once

// A node's GPUs and network cards, and where they are attached. Nothing here needs a vendor's library.

#include <string>
#include <vector>

#include "common/binding/id_set.hpp"

namespace steplace {

struct Device {
  /// A card's, such as "mlx5_0", or a GPU's address on the PCI bus. Empty if hwloc does not show the GPU.
  std::string name;
  /// As lists; empty if unknown.
  std::string numa_nodes;
  std::string cpus;
  /// What a process opens to use the GPU.
  std::vector<std::string> files;

  bool operator==(const Device&) const = default;
};

struct Devices {
  /// By Slurm's index.
  std::vector<Device> gpus;
  std::vector<Device> cards;
  /// See `site::constrains_devices`.
  bool are_constrained = false;
  /// ROCm applies CUDA_VISIBLE_DEVICES to what ROCR_VISIBLE_DEVICES has left.
  bool are_amds = false;

  /// The CPUs that are near any of those GPUs. None if that is unknown for one.
  [[nodiscard]] IdSet cpus_near(const IdSet& some_gpus) const;
  /// The GPUs that any of `files` is a device file of.
  [[nodiscard]] IdSet gpus_among(const std::vector<std::string>& files) const;
  bool operator==(const Devices&) const = default;
};

/// `gpu_files` are gres.conf's. Where it has none, Slurm's indexes are taken to follow the PCI bus.
Devices discover_devices(const std::vector<std::string>& gpu_files, bool are_constrained);

}  // namespace steplace
