#include "common/base/format.hpp"

namespace steplace {

std::string format_packed(std::string_view pattern, std::format_args values) {
  return std::vformat(pattern, values);
}

}  // namespace steplace
