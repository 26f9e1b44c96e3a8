#include "common/binding/rank.hpp"

#include <array>
#include <string_view>
#include <utility>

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

}  // namespace steplace
