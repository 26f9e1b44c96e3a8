#include "spank/blank_launch.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "common/core/queue/sharing_claim.hpp"

namespace steplace {
namespace {

/// In place of a sharing claim, which is known to reach every component of a step.
constexpr const char* kBlank = "blank";

}  // namespace

BlankLaunch::BlankLaunch() : input_(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) {
  dup2(File::open("/dev/null", O_RDONLY).descriptor(), STDIN_FILENO);
  setenv(kClaimVariable, kBlank, 1);
}

void BlankLaunch::put_input_back() const {
  if (input_) dup2(input_.get(), STDIN_FILENO);
}

bool is_blank_launch(spank_t spank) noexcept {
  std::array<char, 8> claim{};
  return spank_getenv(spank, kClaimVariable, claim.data(), claim.size()) == ESPANK_SUCCESS &&
         std::string_view(claim.data()) == kBlank;
}

}  // namespace steplace
