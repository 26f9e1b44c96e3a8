#include "spank/spank.hpp"

#include "common/base/text.hpp"

namespace steplace {

void tell(const std::string& message) {
  slurm_info("steplace: %s", printable(message).c_str());
}

void tell_error(const std::string& message) {
  slurm_error("steplace: %s", printable(message).c_str());
}

std::optional<std::string> step_variable(spank_t spank, const char* name) {
  for (std::string value(1024, '\0');; value.resize(value.size() * 8)) {
    const auto status = spank_getenv(spank, name, value.data(), static_cast<int>(value.size()));
    if (status == ESPANK_SUCCESS) return value.substr(0, value.find('\0'));
    if (status != ESPANK_NOSPACE) return std::nullopt;
  }
}

}  // namespace steplace
