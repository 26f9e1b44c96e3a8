#include "tests/fuzz/fuzzer.hpp"

#include <cstdint>
#include <stdexcept>

#include "common/base/error.hpp"
#include "tests/unit/support.hpp"

namespace steplace {

void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(formatted("it is not true that {}", claim));
}

const std::string& scratch_folder() {
  static const ScratchFolder folder;
  return folder.path();
}

}  // namespace steplace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    steplace::fuzz(std::string(reinterpret_cast<const char*>(data), size));
  } catch (const steplace::Error&) {
    // A refusal with a message is what bad input deserves.
  }
  return 0;
}
