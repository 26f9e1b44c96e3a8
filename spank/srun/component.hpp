#pragma once

// Which part of its command line srun is at, and which job that is for.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace steplace {

/// srun's words, from its own name on.
std::vector<std::string> srun_words();

/// Nothing for an srun that makes its own allocation.
std::optional<std::uint32_t> enclosing_job();

/// One component of a heterogeneous step, or all of an ordinary one.
struct Component {
  /// Its --het-group.
  int group = 0;
  bool is_first = true;
  bool has_next = false;
  /// Whether its group is above those of the components before it.
  bool is_in_order = true;
  /// Whether srun is in no job, and makes one for the step.
  bool makes_job = false;
  /// The job that it runs in, if that is known and no other component runs there.
  std::optional<std::uint32_t> job;

  [[nodiscard]] bool is_one_of_several() const { return !is_first || has_next; }
  [[nodiscard]] bool can_be_steered() const { return job && is_in_order; }
};

/// Moves on to the component whose options srun has just read. All that is then read of srun is about that
/// one.
Component next_component();

/// The program and its arguments.
const std::vector<std::string>& command_words();

/// The value of the last option that starts with `name`, as srun takes abbreviations.
std::string typed_value(std::string_view name);

/// For `Component::job`. From outside a heterogeneous job only the controller can tell, if `may_ask`.
std::optional<std::uint32_t> job_of(const Component& component, bool may_ask);

/// The id of a component of the heterogeneous job that `member` is part of, from the environment.
std::optional<std::uint32_t> announced_job(int group, std::uint32_t member);

}  // namespace steplace
