#include "spank/node/step_facts.hpp"

#include "common/base/file.hpp"
#include "common/base/process.hpp"

namespace steplace {

std::string node_of(spank_t spank) {
  return step_variable(spank, "SLURMD_NODENAME").value_or(this_host());
}

std::vector<std::string> command_of(spank_t spank) {
  int count = 0;
  char** words = nullptr;
  spank_get_item(spank, S_JOB_ARGV, &count, &words);
  return {words, words + count};
}

std::string program_of(spank_t spank) {
  const auto words = command_of(spank);
  return words.empty() ? "" : base_name(words[0]);
}

std::string cores_of(spank_t spank, spank_item_t whose) {
  const char* cores = item<char*>(spank, whose);
  return cores != nullptr ? cores : "";
}

}  // namespace steplace
