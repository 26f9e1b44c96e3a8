#include "common/ledger/history.hpp"

#include <fcntl.h>

#include <algorithm>

#include "common/base/file.hpp"
#include "common/base/in_parallel.hpp"
#include "common/base/text.hpp"
#include "common/ledger/journal.hpp"
#include "common/ledger/journal_line.hpp"
#include "common/ledger/layout.hpp"
#include "common/queue/step_name.hpp"
#include "common/record/json.hpp"

namespace steplace {
namespace {

/// A journal may be far larger than what is wanted of it, so it is read a block at a time.
class Blocks {
 public:
  Blocks(const std::string& folder, std::int64_t block_size)
      : file_(File::find(journal_path(folder), O_RDONLY)),
        size_(file_ ? file_->size() : 0),
        block_size_(block_size) {}

  [[nodiscard]] std::int64_t count() const { return (size_ + block_size_ - 1) / block_size_; }

  /// The lines that start in that block. The journal's last one may lack its end.
  [[nodiscard]] std::string lines(std::int64_t block) const {
    const std::int64_t from = std::max<std::int64_t>(block * block_size_ - 1, 0);
    std::string text = read_journal(*file_, from, std::min((block + 1) * block_size_, size_));
    const auto start = block == 0 ? 0 : text.find('\n');
    if (start == std::string::npos) return "";
    for (std::int64_t more = kUsualLine; !text.ends_with('\n'); more *= 2) {
      const std::int64_t end = from + std::ssize(text);
      const std::string rest = read_journal(*file_, end, std::min(end + more, size_));
      if (rest.empty()) break;
      text.append(rest, 0, std::min(rest.find('\n'), rest.size()) + 1);
    }
    return text.erase(0, block == 0 ? 0 : start + 1);
  }

 private:
  static constexpr std::int64_t kUsualLine = 1024;

  std::optional<File> file_;
  std::int64_t size_;
  std::int64_t block_size_;
};

Step parse_step(std::string_view line, const Allocation& allocation, const std::string& folder) {
  try {
    return parse_entry(line, allocation).step;
  } catch (const std::exception& error) {
    fail("cannot read {}: {}", journal_path(folder), error.what());
  }
}

std::string name_word(const std::string& name) {
  return "\"name\":" + json_text(name);
}

constexpr std::int64_t kSearchBlockSize = 1 << 17;

/// The last step to end whose line has `word`, and that passes `test`.
template <typename Test>
std::optional<Step> last_ended(const std::string& folder, const Allocation& allocation,
                               const std::string& word, const Test& test) {
  const Blocks blocks(folder, kSearchBlockSize);
  for (std::int64_t block = blocks.count() - 1; block >= 0; --block) {
    const std::string text = blocks.lines(block);
    auto lines = whole_lines(text);
    std::reverse(lines.begin(), lines.end());
    for (const auto line : lines) {
      if (!is_end_line(line) || line.find(word) == std::string_view::npos) continue;
      if (Step step = parse_step(line, allocation, folder); test(step)) return step;
    }
  }
  return std::nullopt;
}

PastStep as_past(const Step& step, const Allocation& allocation) {
  return {step, label_of(step, allocation.job), with_names(step.progress.map, allocation)};
}

std::optional<PastStep> recall_from(const std::string& folder, const Allocation& allocation,
                                    const Link& link) {
  const auto id = parse_step_id(link.name, allocation.job);
  const std::string word = id ? formatted("\"id\":{},", *id) : name_word(step_name_in(link.name));
  const auto found = last_ended(folder, allocation, word,
                                [&](const Step& step) { return may_mean(link, step, allocation.job); });
  return found ? std::optional(as_past(*found, allocation)) : std::nullopt;
}

/// The end of a job kills its sruns, so its last steps may never have ended in its ledger.
std::optional<PastStep> recall_from_runs(const std::string& shelf, std::uint32_t job, const Link& link,
                                         bool retired_only) {
  for (const auto& ledger : list_ledgers(shelf, job)) {
    if (retired_only && !ledger.retired) continue;
    const auto last = Journal::read(ledger.folder);
    if (!last) continue;
    auto found = recall_from(ledger.folder, last->allocation, link);
    for (const auto& [ticket, step] : last->steps) {
      if (may_mean(link, step, job) && (!found || found->step.ticket < ticket)) {
        found = as_past(step, last->allocation);
      }
    }
    if (found) return found;
  }
  return std::nullopt;
}

}  // namespace

void for_each_ended_step(const std::string& folder, const Allocation& allocation,
                         const std::function<void(Step&&)>& take) {
  constexpr std::int64_t kBlockSize = 1 << 20;
  const Blocks blocks(folder, kBlockSize);
  const auto parse_block = [&](std::size_t block) {
    const std::string text = blocks.lines(static_cast<std::int64_t>(block));
    std::vector<Step> steps;
    for (const auto line : whole_lines(text)) {
      if (is_end_line(line)) steps.push_back(parse_step(line, allocation, folder));
    }
    return steps;
  };
  in_parallel(blocks.count(), parse_block, [&](std::vector<Step> steps) {
    for (Step& step : steps) take(std::move(step));
  });
}

std::optional<Step> ended_step(const std::string& folder, const Allocation& allocation, Ticket ticket) {
  return last_ended(folder, allocation, ticket_word(ticket),
                    [&](const Step& step) { return step.ticket == ticket; });
}

std::vector<Step> ended_since_failure(const std::string& folder, const Allocation& allocation,
                                      const std::string& name) {
  const std::string word = name_word(name);
  const Blocks blocks(folder, kSearchBlockSize);
  std::vector<Step> steps;
  for (std::int64_t block = 0; block < blocks.count(); ++block) {
    const std::string text = blocks.lines(block);
    for (const auto line : whole_lines(text)) {
      if (!is_end_line(line) || line.find(word) == std::string_view::npos) continue;
      if (steps.empty() && is_success_line(line)) continue;
      Step step = parse_step(line, allocation, folder);
      if (step.request.name == name) steps.push_back(std::move(step));
    }
  }
  return steps;
}

std::optional<PastStep> recall(const std::string& shelf, const Allocation& allocation, const Link& link) {
  auto found = recall_from(ledger_folder(shelf, allocation.job), allocation, link);
  return found || link.kind != LinkKind::like ? found : recall_from_runs(shelf, allocation.job, link, true);
}

std::optional<PastStep> recall_from_other_job(const std::string& shelf, std::uint32_t job, const Link& link) {
  return recall_from_runs(shelf, job, link, false);
}

}  // namespace steplace
