#pragma once

#include <string>
#include <string_view>

#include "common/base/text.hpp"

namespace steplace {

/// Users' text, for an element or a quoted attribute.
inline std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view("<>&\"'").contains(letter);
    html += is_markup ? "&#" + std::to_string(letter) + ";" : std::string(1, letter);
  }
  return html;
}

}  // namespace steplace
