#pragma once

// How users name a step: by its name, or by its id.

#include <cstdint>
#include <optional>
#include <string>

#include "common/core/queue/step.hpp"

namespace steplace {

/// The id that "3" or "JOB.3" gives; nothing for a name.
std::optional<int> parse_step_id(const std::string& text, std::uint32_t job);

/// A name that is a number is written "name:3". Any other stands for itself.
std::string step_name_in(const std::string& text);
std::string spell_as_name(const std::string& number);

bool is_called(const Step& step, const std::string& text, std::uint32_t job);

/// `like:` can only mean a step that had nodes.
bool may_mean(const Link& link, const Step& ended, std::uint32_t job);

/// Whether `link` is an --after-step that stands for all steps of a name.
bool awaits_namesakes(const Link& link, std::uint32_t job);

/// The option that made a link, as the user wrote it.
std::string spell(const Link& link);

}  // namespace steplace
