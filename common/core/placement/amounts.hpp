#pragma once

// Amounts as Slurm prints them, in srun's options and in the controller's answers.

#include <cstdint>
#include <string>

#include "common/core/placement/allocation.hpp"

namespace steplace {

/// "3000M", "2.5G"; a bare number is in megabytes. Anything else is 0.
std::int64_t parse_megabytes(const std::string& text);

/// "gres:gpu:2", "gres/gpu:a100=2,gres/nic", "gpu:2(IDX:0,3)", "bandwidth(CNT:1G)". CPUs and "none" are left
/// out.
Gres parse_gres(const std::string& text);

/// For `Node::gpus`, from "gpu:a100:2(IDX:0,3),nic:1(IDX:0)".
std::map<std::string, std::string> parse_gpu_indexes(const std::string& text);

/// Those of all types, as one list.
std::string all_gpus(const std::map<std::string, std::string>& indexes);

/// Whether that is "gpu" or "gpu:TYPE".
bool is_gpu(std::string_view name);

/// The count of GPUs of all types. Past what any job has, one is as good as another.
int gpus_in(const Gres& gres);

/// "[DAYS-]HH:MM:SS" in whole minutes. No limit is 0.
int parse_minutes(const std::string& text);

}  // namespace steplace
