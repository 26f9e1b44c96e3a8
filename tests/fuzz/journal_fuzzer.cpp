// A journal. What the reader accepts must be safe for all that a coordinator or `steplace status` then does
// with it.

#include "common/base/file.hpp"
#include "common/base/json.hpp"
#include "common/base/text.hpp"
#include "common/core/queue/explain.hpp"
#include "common/core/queue/scheduler.hpp"
#include "common/ledger/journal.hpp"
#include "common/ledger/journal_line.hpp"
#include "common/ledger/layout.hpp"
#include "tests/fuzz/fuzzer.hpp"
#include "tests/unit/support.hpp"

namespace steplace {
namespace {

constexpr Micros kSoonAfterTheSeeds = 1'798'882'600 * kSecond;

void schedule_and_explain(State& state) {
  Changes changes(state, kSoonAfterTheSeeds);
  schedule(changes, Policy{});
  for (const Entry& entry : changes.entries()) {
    require(error_of([&] { parse_entry(entry_line(entry), state.allocation); }) == "no error",
            "what the scheduler writes can be read");
  }
  const NodeOccupancy occupancy(state, changes.time());
  for (const auto& [ticket, step] : state.steps) {
    if (is_held_back(step))
      require(!explain(state, occupancy, step).sentence().empty(), "a waiter has a reason");
  }
}

/// Sets one field of one line to an extreme, or as another line has it. Random bytes would seldom leave JSON.
std::string with_field_changed(const std::string& text, Dice& dice) {
  std::vector<Json> lines;
  for (const auto line : whole_lines(text)) lines.push_back(Json::parse(line));
  const auto one_of = [&](auto& list) { return std::next(list.begin(), dice.between(0, length(list) - 1)); };
  if (lines.empty()) return "";
  const Json fields = one_of(lines)->flatten();
  const auto field = one_of(fields);
  static const Json kExtremes{-1,        0,         1,         2,    3,    1000, INT32_MAX,
                              INT32_MIN, INT64_MAX, INT64_MIN, 1e30, true, ""};
  const Json::json_pointer path(field.key());
  auto line = one_of(lines);
  if (dice.one_in(8)) {
    lines.erase(line);
  } else if (dice.one_in(8)) {
    if (line->contains(path) && !path.empty()) (*line)[path.parent_pointer()].erase(path.back());
  } else {
    (*line)[path] = dice.one_in(2) ? *field : *one_of(kExtremes);
  }
  std::string changed;
  for (const Json& each : lines) changed += json_text(each) + "\n";
  return changed;
}

}  // namespace

void fuzz(const std::string& input) {
  replace_file(journal_path(scratch_folder()), input);
  const auto live = read_live_steps(scratch_folder());
  if (!live) return;
  for_each_ended_step(scratch_folder(), live->allocation, [](Step&& /*step*/) {});
  State state(*read_allocation(scratch_folder()));
  replay(scratch_folder(), state.allocation, [&](const Entry& entry) { state.apply(entry); });
  schedule_and_explain(state);
}

}  // namespace steplace

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  steplace::Dice dice(static_cast<int>(seed));
  try {
    const std::string text =
        dice.one_in(4) ? "" : steplace::with_field_changed(std::string(data, size), dice);
    if (!text.empty() && text.size() <= most) return text.copy(data, most);
  } catch (const steplace::Json::exception&) {
    // It is not JSON, or the field has no place in that line.
  }
  return LLVMFuzzerMutate(data, size, most);
}
