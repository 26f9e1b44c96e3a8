#pragma once

#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "common/base/format.hpp"

namespace steplace {

/// A failure that the user sees as one line: the input, the cause and the way out.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void fail(std::format_string<Args...> message, Args&&... args) {
  throw Error(formatted(message, std::forward<Args>(args)...));
}

inline std::string errno_text(int code = errno) {
  return std::generic_category().message(code);
}

}  // namespace steplace
