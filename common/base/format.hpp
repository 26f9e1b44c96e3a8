#pragma once

#include <fmt/core.h>

#include <string>

namespace steplace {

std::string format_packed(fmt::string_view pattern, fmt::format_args values);

/// fmt::format. The plugin cannot afford to load the shared library, nor the build to compile fmt in every
/// file.
template <typename... Args>
std::string formatted(fmt::format_string<Args...> pattern, Args&&... values) {
  return format_packed(pattern, fmt::make_format_args(values...));
}

}  // namespace steplace
