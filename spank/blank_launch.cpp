#include "spank/blank_launch.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "common/gate/pass.hpp"

namespace steplace {
namespace {

/// In place of a pass, which is known to reach every component of a step.
constexpr const char* kBlank = "blank";

}  // namespace

BlankLaunch::BlankLaunch() : input_(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) {
  dup2(File::open("/dev/null", O_RDONLY).descriptor(), STDIN_FILENO);
  setenv(kPassVariable, kBlank, 1);
}

void BlankLaunch::put_input_back() const {
  if (input_) dup2(input_.get(), STDIN_FILENO);
}

bool is_blank_launch(spank_t spank) noexcept {
  std::array<char, 8> pass{};
  return spank_getenv(spank, kPassVariable, pass.data(), pass.size()) == ESPANK_SUCCESS &&
         std::string_view(pass.data()) == kBlank;
}

}  // namespace steplace
