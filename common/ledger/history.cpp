#include "common/ledger/history.hpp"

#include "common/base/file.hpp"
#include "common/ledger/journal.hpp"
#include "common/ledger/journal_line.hpp"
#include "common/ledger/json_record.hpp"
#include "common/ledger/layout.hpp"
#include "common/queue/links.hpp"

namespace steplace {
namespace {

/// Calls `visit` with each ended step whose line passes `is_candidate`, the last first, until it returns
/// true.
template <typename Filter, typename Visit>
void search_backwards(const std::string& folder, const Filter& is_candidate, const Visit& visit) {
  const std::string text = read_file(journal_path(folder)).value_or("");
  auto lines = whole_lines(text);
  if (lines.empty()) return;
  std::reverse(lines.begin(), lines.end());
  try {
    const Allocation allocation = parse_header(lines.back());
    for (const auto line : lines) {
      if (is_end_line(line) && is_candidate(line) && visit(parse_entry(line, allocation).step, allocation)) {
        return;
      }
    }
  } catch (const Json::exception& error) {
    fail("cannot read {}: {}", journal_path(folder), error.what());
  }
}

std::optional<PastStep> recall_from(const std::string& folder, std::uint32_t job, const Link& link) {
  const auto id = parse_step_id(link.name, job);
  const std::string word = id ? formatted("\"id\":{},", *id) : "\"name\":" + json_text(link.name);
  std::optional<PastStep> found;
  search_backwards(
      folder, [&](std::string_view line) { return line.find(word) != std::string_view::npos; },
      [&](const Step& step, const Allocation& allocation) {
        if (!may_mean(link, step, job)) return false;
        found = {step, label_of(step, job), with_names(step.progress.map, allocation)};
        return true;
      });
  return found;
}

/// The end of a job kills its sruns, so its last steps may never have ended in its ledger.
std::optional<PastStep> recall_from_runs(const std::string& shelf, std::uint32_t job, const Link& link,
                                         bool retired_only) {
  for (const auto& ledger : list_ledgers(shelf, job)) {
    if (retired_only && !ledger.retired) continue;
    auto found = recall_from(ledger.folder, job, link);
    const State last = Journal::read(ledger.folder).value_or(State{});
    for (const auto& [ticket, step] : last.steps) {
      if (may_mean(link, step, job) && (!found || found->step.ticket < ticket)) {
        found = {step, last.label(step), with_names(step.progress.map, last.allocation)};
      }
    }
    if (found) return found;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Step> ended_steps(const std::string& folder) {
  std::vector<Step> steps;
  search_backwards(
      folder, [](std::string_view /*line*/) { return true; },
      [&](Step step, const Allocation& /*allocation*/) {
        steps.push_back(std::move(step));
        return false;
      });
  std::reverse(steps.begin(), steps.end());
  return steps;
}

std::optional<Step> ended_step(const std::string& folder, Ticket ticket) {
  std::optional<Step> found;
  search_backwards(
      folder, [&](std::string_view line) { return mentions_ticket(line, ticket); },
      [&](const Step& step, const Allocation& /*allocation*/) {
        found = step;
        return true;
      });
  return found;
}

std::optional<PastStep> recall(const std::string& shelf, std::uint32_t job, const Link& link) {
  auto found = recall_from(ledger_folder(shelf, job), job, link);
  return found || link.kind != LinkKind::like ? found : recall_from_runs(shelf, job, link, true);
}

std::optional<PastStep> recall_from_other_job(const std::string& shelf, std::uint32_t job, const Link& link) {
  return recall_from_runs(shelf, job, link, false);
}

}  // namespace steplace
