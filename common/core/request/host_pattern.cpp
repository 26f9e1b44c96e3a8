#include "common/core/request/host_pattern.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/host_list/host_list.hpp"

namespace steplace {
namespace {

/// Slurm's limit on a range, and on a cluster's nodes.
constexpr std::int64_t kMostNames = 65536;
constexpr std::size_t kLongestName = 255;

/// How many numbers "1-3,7" stands for; 0 if it is no list of ranges.
std::int64_t count_numbers(std::string_view ranges) {
  if (ranges.find_first_not_of("0123456789,-") != std::string_view::npos) return 0;
  std::int64_t count = 0;
  for (std::size_t start = 0; start <= ranges.size();) {
    const auto range = ranges.substr(start, ranges.find(',', start) - start);
    const auto dash = range.find('-');
    const auto first = parse_int(range.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parse_int(range.substr(dash + 1));
    if (!first || !last || *last < *first || dash != range.rfind('-') || range.size() > kLongestName) {
      return 0;
    }
    count += std::int64_t{*last} - *first + 1;
    start += range.size() + 1;
  }
  return count;
}

}  // namespace

std::vector<std::string> expand_users_hosts(const std::string& list) {
  std::int64_t names = 0;
  std::int64_t in_this_pattern = 1;
  std::size_t letters = 0;
  for (std::size_t at = 0; at < list.size(); ++at) {
    if (list[at] == ',') {
      names += std::exchange(in_this_pattern, 1);
      letters = 0;
    } else if (list[at] == '[' || list[at] == ']') {
      const auto end = list.find(']', at + 1);
      const bool is_closed = list[at] == '[' && end != std::string::npos;
      const auto count = is_closed ? count_numbers(std::string_view(list).substr(at + 1, end - at - 1)) : 0;
      if (count == 0) fail("'{}' is not a host list; write it like n[1-3],n7", list);
      in_this_pattern *= std::min(count, kMostNames + 1);
      at = end;
    }
    if (++letters > kLongestName) fail("a host's name may have {} letters at most", kLongestName);
    if (names + in_this_pattern > kMostNames) fail("a host list may have {} names at most", kMostNames);
  }
  return expand_hosts(list);
}

}  // namespace steplace
