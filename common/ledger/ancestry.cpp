#include "common/ledger/ancestry.hpp"

#include "common/base/format.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

std::optional<int> step_in(std::string_view text, std::uint32_t job) {
  const std::string prefix = formatted("{}.", job);
  return text.starts_with(prefix) ? parse_int(text.substr(prefix.size())) : std::nullopt;
}

}  // namespace

std::optional<int> marked_step(std::uint32_t job) {
  return step_in(environment(kStepMarker).value_or(""), job);
}

std::optional<int> step_above(int pid, std::uint32_t job) {
  for (auto above = parent_pid(pid); above; above = parent_pid(*above)) {
    // Its title is "slurmstepd: [42.0]", with more words in the brackets for a heterogeneous step.
    const auto title = split(join(process_words(*above, "cmdline"), " "), " []+");
    if (title.size() >= 2 && title[0] == "slurmstepd:") return step_in(title[1], job);
  }
  return std::nullopt;
}

std::vector<Ticket> ancestors_under(const State& state, std::optional<int> parent_id) {
  const Step* parent = parent_id ? state.find_by_id(*parent_id) : nullptr;
  if (parent == nullptr) return {};
  std::vector<Ticket> ancestors = parent->request.ancestors;
  ancestors.insert(ancestors.begin(), parent->ticket);
  return ancestors;
}

}  // namespace steplace
