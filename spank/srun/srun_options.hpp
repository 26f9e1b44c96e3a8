#pragma once

// SPANK has no call that reads or changes srun's options. cli_filter's by-name calls do, and srun exports
// them. They are not a public interface, so only this file uses them, and it reads back what it sets.

#include <optional>
#include <string>

namespace steplace::srun {

/// Whether this process exports all that the calls below need.
bool can_be_steered();

/// Options go by their long names: "nodes", "cpus-per-task".
bool is_set(const char* name);
/// Also values that srun derived from other options. Unset ones read oddly, and differently in each release.
std::string raw_value(const char* name);
std::optional<std::string> value(const char* name);
/// Empty if unset.
std::string text(const char* name);
/// 0 if unset, which srun may also show as a negative number.
int count(const char* name);
/// For an option with a one-letter name, whether the command line gave it, not the environment.
bool is_typed(char letter);

void set(const char* name, const std::string& value);
void set_flag(const char* name);
void reset(const char* name);

/// Has srun take the SPANK options from its environment once more, as it does for each component.
void reread_plugins_options();

/// The status with which srun exits on an error (SLURM_EXIT_ERROR).
int error_status();

/// From 26.05 srun has its signal handlers before our hooks run. This says which signal they have seen, if
/// any.
int pending_signal();

}  // namespace steplace::srun
