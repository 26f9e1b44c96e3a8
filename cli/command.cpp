#include "cli/command.hpp"

#include <algorithm>
#include <tuple>

namespace steplace {
namespace {

std::vector<Command (*)()>& registered() {
  static std::vector<Command (*)()> list;
  return list;
}

}  // namespace

Registration::Registration(Command (*describe)()) noexcept {
  registered().push_back(describe);
}

const std::vector<Command>& all_commands() {
  static const auto commands = [] {
    std::vector<Command> list;
    for (const auto describe : registered()) list.push_back(describe());
    std::sort(list.begin(), list.end(), [](const auto& a, const auto& b) {
      return std::tie(a.group, a.name) < std::tie(b.group, b.name);
    });
    return list;
  }();
  return commands;
}

Parameter job_parameter(std::string& target) {
  return {"job", &target,
          "A job (4711, 4711_3, 4711+1) or one of its steps (4711.2, 4711.sim). Default: this job, else your "
          "newest"};
}

Parameter json_parameter(bool& json) {
  return {"--json", &json, "Print JSON"};
}

}  // namespace steplace
