#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/config/settings.hpp"
#include "common/slurm/controller.hpp"

namespace steplace {

/// What "JOB[.STEP]" means.
struct Target {
  std::uint32_t job = 0;
  /// Empty for all steps.
  std::string step;
  /// Nothing once the controller has forgotten the job.
  std::optional<controller::Job> record;
  Settings settings;
};

/// Reads slurm.conf, once. If there is none, the command ends with an error.
void require_slurm_conf();

/// Whether `text` is 4711, 4711_3 or 4711+1.
bool is_job_id(const std::string& text);

/// Without a job in `text`, it is the current one, else the user's newest. Root becomes the job's owner.
Target find_target(const std::string& text);

/// The same, but a word that cannot be a job is a step of that job.
Target find_job_or_step(const std::string& text);

/// The same, but any bare word or number is a step of that job.
Target find_step(const std::string& text);

}  // namespace steplace
