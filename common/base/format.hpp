#pragma once

#include <format>
#include <string>

namespace steplace {

std::string format_packed(std::string_view pattern, std::format_args values);

/// std::format, with its engine compiled once and not in every file.
template <typename... Args>
std::string formatted(std::format_string<Args...> pattern, Args&&... values) {
  return format_packed(pattern.get(), std::make_format_args(values...));
}

}  // namespace steplace
