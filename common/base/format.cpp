#define FMT_HEADER_ONLY
#include "common/base/format.hpp"

#include <fmt/format.h>

namespace steplace {

std::string format_packed(fmt::string_view pattern, fmt::format_args values) {
  return fmt::vformat(pattern, values);
}

}  // namespace steplace
