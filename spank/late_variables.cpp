#include "spank/late_variables.hpp"

#include "common/base/format.hpp"
#include "common/base/text.hpp"
#include "common/core/queue/sharing_claim.hpp"
#include "spank/option_intake.hpp"
#include "spank/task_setup.hpp"

namespace steplace {
namespace {

constexpr std::string_view kHead = "late:";

std::string received;

}  // namespace

void send_late_variables() {
  // A sharing claim has no space in it.
  OptionIntake::send_to_nodes(formatted("{}{} {}", kHead, environment(kClaimVariable).value_or(""),
                                        environment(kSetupVariable).value_or("")));
}

void receive_late_variables(const char* value) {
  if (value != nullptr && std::string_view(value).starts_with(kHead)) received = value + kHead.size();
}

void deliver_late_variables(spank_t spank) {
  const auto space = received.find(' ');
  if (space == std::string::npos) return;
  spank_setenv(spank, kClaimVariable, received.substr(0, space).c_str(), 1);
  spank_setenv(spank, kSetupVariable, received.substr(space + 1).c_str(), 1);
}

}  // namespace steplace
