#include "common/ledger/journal.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/in_parallel.hpp"
#include "common/base/nfs_cache.hpp"
#include "common/base/text.hpp"
#include "common/core/queue/step_name.hpp"
#include "common/ledger/journal_line.hpp"
#include "common/ledger/layout.hpp"

namespace steplace {
namespace {

constexpr std::int64_t kBlockSize = 1 << 20;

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
    std::string text = file_->read_at(from, std::min((block + 1) * block_size_, size_) - from);
    const auto start = block == 0 ? 0 : text.find('\n');
    if (start == std::string::npos) return "";
    for (std::int64_t more = kUsualLine; !text.ends_with('\n'); more *= 2) {
      const std::int64_t end = from + std::ssize(text);
      const std::string rest = file_->read_at(end, std::min(more, size_ - end));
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

template <typename Read>
auto read_or_fail(const std::string& folder, std::int64_t offset, const Read& read) {
  try {
    return read();
  } catch (const std::exception& error) {
    fail("cannot read {} at byte {}: {}; delete {}, and it is rebuilt without its history",
         journal_path(folder), offset, error.what(), folder);
  }
}

/// Calls `take` with each whole line after the header, and its offset. Returns where the last one ends.
template <typename Take>
std::int64_t for_each_line(const std::string& folder, const Take& take) {
  const Blocks blocks(folder, kBlockSize);
  std::int64_t offset = 0;
  for (std::int64_t block = 0; block < blocks.count(); ++block) {
    const std::string text = blocks.lines(block);
    for (const auto line : whole_lines(text)) {
      if (offset > 0) read_or_fail(folder, offset, [&] { take(line, offset); });
      offset += std::ssize(line) + 1;
    }
  }
  return offset;
}

}  // namespace

std::optional<Allocation> read_allocation(const std::string& folder) {
  const std::string path = journal_path(folder);
  refresh_way_to(path);
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && status.st_uid != geteuid()) {
    fail("{} is not yours; ask your administrator to remove it", path);
  }
  const Blocks blocks(folder, 1);
  const std::string line = blocks.count() == 0 ? "" : blocks.lines(0);
  if (!line.ends_with('\n')) return std::nullopt;
  return read_or_fail(folder, 0, [&] { return parse_header(line); });
}

std::int64_t replay(const std::string& folder, const Allocation& allocation,
                    const std::function<void(const Entry&)>& take) {
  return for_each_line(
      folder, [&](std::string_view line, std::int64_t /*offset*/) { take(parse_entry(line, allocation)); });
}

std::optional<State> read_live_steps(const std::string& folder) {
  auto allocation = read_allocation(folder);
  if (!allocation) return std::nullopt;
  State state(std::move(*allocation));
  std::map<Ticket, std::vector<std::pair<std::int64_t, std::string>>> lines_of_live;
  for_each_line(folder, [&](std::string_view line, std::int64_t offset) {
    auto ticket = ticket_in(line);
    if (!ticket || tells_of_lost_nodes(line)) {
      const Entry entry = parse_entry(line, state.allocation);
      state.allocation.lose(entry.step.progress.lost_nodes);
      ticket = entry.step.ticket;
    }
    state.last_ticket = std::max(state.last_ticket, *ticket);
    if (is_end_line(line)) {
      lines_of_live.erase(*ticket);
    } else {
      lines_of_live[*ticket].emplace_back(offset, line);
    }
  });
  std::map<std::int64_t, std::string_view> in_order;
  for (const auto& [ticket, lines] : lines_of_live) in_order.insert(lines.begin(), lines.end());
  for (const auto& line : in_order) {
    read_or_fail(folder, line.first, [&] { state.apply(parse_entry(line.second, state.allocation)); });
  }
  return state;
}

void for_each_ended_step(const std::string& folder, const Allocation& allocation,
                         const std::function<void(Step&&)>& take) {
  const Blocks blocks(folder, kBlockSize);
  const auto parse_block = [&](std::size_t block) {
    const std::string text = blocks.lines(static_cast<std::int64_t>(block));
    std::vector<Step> steps;
    try {
      for (const auto line : whole_lines(text)) {
        if (is_end_line(line)) steps.push_back(parse_entry(line, allocation).step);
      }
    } catch (const std::exception& error) {
      fail("cannot read {}: {}", journal_path(folder), error.what());
    }
    return steps;
  };
  in_parallel(blocks.count(), parse_block, [&](std::vector<Step> steps) {
    for (Step& step : steps) take(std::move(step));
  });
}

std::optional<PastStep> find_in_ledgers(const std::string& state_dir, std::uint32_t job, const Link& link,
                                        bool retired_only) {
  for (const auto& ledger : list_ledgers(state_dir, job)) {
    const auto last = retired_only && !ledger.retired ? std::nullopt : read_live_steps(ledger.folder);
    if (!last) continue;
    std::optional<Step> found;
    for_each_ended_step(ledger.folder, last->allocation, [&](Step&& step) {
      if (may_mean(link, step, job)) found = std::move(step);
    });
    // The end of a job kills its sruns, so its last steps may never have ended in its ledger.
    for (const auto& [ticket, step] : last->steps) {
      if (may_mean(link, step, job) && (!found || found->ticket < ticket)) found = step;
    }
    if (found)
      return PastStep{*found, label_of(*found, job), with_names(found->progress.map, last->allocation)};
  }
  return std::nullopt;
}

}  // namespace steplace
