#include "cli/command.hpp"

#include <algorithm>
#include <tuple>

#include "cli/printing.hpp"
#include "common/base/lists.hpp"

namespace steplace {
namespace {

std::vector<Command (*)()>& registered() {
  static std::vector<Command (*)()> list;
  return list;
}

constexpr const char* kJobNames = "job,-j,--job";

Command with_table_flags(Command command) {
  if (any_of(command.parameters, [](const Parameter& some) { return some.names == kJobNames; })) {
    command.parameters.push_back({"--noheader", &no_header, "Leave out the headings of tables"});
  }
  return command;
}

}  // namespace

Registration::Registration(Command (*describe)()) noexcept {
  registered().push_back(describe);
}

const std::vector<Command>& all_commands() {
  static const auto commands = [] {
    std::vector<Command> list;
    for (const auto describe : registered()) list.push_back(with_table_flags(describe()));
    std::sort(list.begin(), list.end(), [](const auto& a, const auto& b) {
      return std::tie(a.group, a.name) < std::tie(b.group, b.name);
    });
    return list;
  }();
  return commands;
}

Parameter job_parameter(std::string& target) {
  return {
      .names = kJobNames,
      .value = &target,
      .help =
          "A job (4711, 4711_3, 4711+1) or one of its steps (4711.2, 4711.sim). Default: this job, else your "
          "newest",
      .completion = Completion::job};
}

Parameter json_parameter(bool& json) {
  return {"--json", &json, "Print JSON"};
}

}  // namespace steplace
