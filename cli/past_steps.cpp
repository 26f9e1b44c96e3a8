#include "cli/past_steps.hpp"

#include <fcntl.h>

#include <algorithm>
#include <future>
#include <iterator>

#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/ledger/journal_line.hpp"
#include "common/ledger/layout.hpp"

namespace steplace {
namespace {

constexpr std::int64_t kBlockSize = 1 << 20;
/// Login nodes are shared.
constexpr std::size_t kMostThreads = 4;

std::vector<Step> ended_in(const std::string& block, const Allocation& allocation) {
  std::vector<Step> steps;
  for (const auto line : whole_lines(block)) {
    if (is_end_line(line)) steps.push_back(parse_entry(line, allocation).step);
  }
  return steps;
}

/// Whole lines from `offset` on; empty at the end of the file.
std::string block_at(const File& file, std::int64_t offset) {
  for (std::int64_t size = kBlockSize;; size *= 2) {
    std::string block = file.read(offset, size);
    const bool is_last = static_cast<std::int64_t>(block.size()) < size;
    block.resize(block.rfind('\n') + 1);
    if (!block.empty() || is_last) return block;
  }
}

}  // namespace

std::deque<Step> read_past_steps(const std::string& folder, const Allocation& allocation) {
  const File file = File::open(journal_path(folder), O_RDONLY);
  std::deque<Step> steps;
  std::deque<std::future<std::vector<Step>>> parsing;
  const auto collect = [&] {
    try {
      auto some = parsing.front().get();
      std::move(some.begin(), some.end(), std::back_inserter(steps));
    } catch (const std::exception& error) {
      fail("cannot read {}: {}", file.path(), error.what());
    }
    parsing.pop_front();
  };
  for (std::int64_t offset = 0;;) {
    std::string block = block_at(file, offset);
    if (block.empty()) break;
    const auto policy = offset == 0 ? std::launch::deferred : std::launch::async | std::launch::deferred;
    offset += static_cast<std::int64_t>(block.size());
    if (parsing.size() == kMostThreads) collect();
    parsing.push_back(std::async(policy, ended_in, std::move(block), std::cref(allocation)));
  }
  while (!parsing.empty()) collect();
  return steps;
}

}  // namespace steplace
