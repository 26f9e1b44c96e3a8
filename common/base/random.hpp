#pragma once

#include <sys/random.h>

#include <cstdint>
#include <string>

#include "common/base/error.hpp"

namespace steplace {

inline std::uint64_t random_number() {
  std::uint64_t number = 0;
  if (getrandom(&number, sizeof number, 0) != sizeof number)
    fail("cannot get a random number: {}", errno_text());
  return number;
}

inline constexpr std::size_t kRandomWordLength = 32;

/// 128 bits that nobody can guess, in hexadecimal digits.
inline std::string random_word() {
  return formatted("{:016x}{:016x}", random_number(), random_number());
}

}  // namespace steplace
