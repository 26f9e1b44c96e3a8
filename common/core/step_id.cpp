#include "common/core/step_id.hpp"

#include <array>
#include <string_view>
#include <utility>

#include "common/base/format.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

constexpr std::array<std::pair<int, std::string_view>, 4> kWords{{{kExternStep, "extern"},
                                                                  {kBatchStep, "batch"},
                                                                  {kInteractiveStep, "interactive"},
                                                                  {kShellStep, "shell"}}};

}  // namespace

std::string step_word(int step) {
  for (const auto& [number, word] : kWords) {
    if (number == step) return std::string(word);
  }
  return std::to_string(step);
}

std::optional<int> parse_step_word(const std::string& word) {
  for (const auto& [number, known] : kWords) {
    if (known == word) return number;
  }
  return parse_int(word);
}

std::string full_id(std::uint32_t job, int step) {
  return formatted("{}.{}", job, step_word(step));
}

std::optional<StepId> step_of_title(const std::string& title) {
  // "slurmstepd: [42.0]", with more words in the brackets for a heterogeneous step.
  const auto words = split(title, " [].+");
  if (words.size() < 3 || words[0] != "slurmstepd:") return std::nullopt;
  const auto job = parse_int(words[1]);
  const auto step = parse_step_word(words[2]);
  if (!job || !step) return std::nullopt;
  return StepId{static_cast<std::uint32_t>(*job), *step};
}

}  // namespace steplace
