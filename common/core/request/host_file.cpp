#include "common/core/request/host_file.hpp"

#include <array>
#include <unordered_map>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/core/request/host_pattern.hpp"

namespace steplace {
namespace {

constexpr int kMostRanks = 4'000'000;
/// Enough for a line that names each node of the largest cluster.
constexpr std::size_t kLongestLine = std::size_t{4} << 20;

constexpr std::array<std::string_view, 3> kCountKeys{"slots", "cpu", "count"};
/// Open MPI's and Hydra's keys that say nothing about which node a rank is on.
constexpr std::array<std::string_view, 8> kOtherKeys{"max_slots", "max-slots", "slots-max", "port",
                                                     "username",  "user",      "ifhn",      "binding"};

/// Cuts a line at spaces and commas, but not inside a range's brackets, nor around '=', ':' and '*'.
std::vector<std::string> words_of(std::string_view line) {
  constexpr std::string_view kGlue = "=:*";
  std::vector<std::string> words;
  bool in_range = false;
  bool after_gap = true;
  const auto in_binding = [&] { return !after_gap && lower(words.back()).contains("binding="); };
  for (const char letter : line) {
    in_range = letter == '[' || (in_range && letter != ']');
    if (letter == '"') continue;
    if (letter == ' ' || letter == '\t' || (letter == ',' && !in_range && !in_binding())) {
      after_gap = after_gap || !in_range;
      continue;
    }
    const bool glued = !words.empty() && (contains(kGlue, letter) || contains(kGlue, words.back().back()));
    if (after_gap && !glued) words.emplace_back();
    words.back() += letter;
    after_gap = false;
  }
  return words;
}

struct Hosts {
  std::string list;
  /// 0 until the line gives it.
  int tasks_each = 0;
};

void set_count(Hosts& hosts, const std::string& text) {
  const auto count = parse_int(text);
  if (!count || *count < 1) fail("'{}' is not a task count; give a whole number, 1 or more", text);
  if (hosts.tasks_each != 0) fail("'{}' has two task counts; give one", hosts.list);
  hosts.tasks_each = *count;
}

std::vector<Hosts> parse_line(std::string_view line) {
  std::vector<Hosts> found;
  for (auto word : words_of(line)) {
    // Hydra also takes its keys after a colon: "n1:2:ifhn=ib0".
    const auto key_mark = word.rfind(':', word.find('='));
    if (contains(word, '=') && key_mark != std::string::npos) word.resize(key_mark);
    const auto equals = word.find('=');
    if (equals == std::string::npos && (found.empty() || !parse_int(word))) {
      const auto mark = std::min(word.find_first_of(":*"), word.size());
      const std::string login = word.substr(0, mark);
      found.push_back({login.substr(login.find('@') + 1), 0});
      if (mark < word.size()) set_count(found.back(), word.substr(mark + 1));
      if (found.back().list.empty()) fail("'{}' names no host; write HOST:COUNT", word);
      continue;
    }
    const std::string key = equals == std::string::npos ? "slots" : lower(word.substr(0, equals));
    if (found.empty() || (!contains(kCountKeys, key) && !contains(kOtherKeys, key))) {
      fail("cannot read '{}'; write HOST, HOST:COUNT or HOST slots=COUNT", word);
    }
    if (contains(kCountKeys, key)) set_count(found.back(), word.substr(equals + 1));
  }
  return found;
}

RankMap map_of_line(std::string_view line, const NodeFinder& finder) {
  if (line.size() > kLongestLine) fail("a line may have {} MB at most", kLongestLine >> 20);
  RankMap map;
  for (const Hosts& hosts : parse_line(line)) {
    for (const auto& name : expand_users_hosts(hosts.list)) {
      map.push_back({finder.find(name), std::max(hosts.tasks_each, 1)});
    }
    if (length(map) > kMostRanks) break;
  }
  return map;
}

}  // namespace

RankMap parse_host_file(const std::string& text, const std::string& path, const Allocation& allocation,
                        int head) {
  if (contains(text, '\0')) fail("{} is not plain text; save it as UTF-8, not UTF-16", path);
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string_view rest = text;
  if (rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());

  const NodeFinder finder(allocation);
  RankMap map;
  std::int64_t ranks = 0;
  std::vector<int> tasks_on(allocation.nodes.size());
  // A long file repeats a few lines.
  std::unordered_map<std::string_view, RankMap> known;
  for (int number = 1; !rest.empty(); ++number) {
    const auto is_end = [](char letter) { return letter == '\r' || letter == '\n'; };
    auto line = rest.substr(0, std::find_if(rest.begin(), rest.end(), is_end) - rest.begin());
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest.size()));
    line = line.substr(0, line.find('#'));
    try {
      const auto [entry, is_new] = known.try_emplace(line);
      if (is_new) entry->second = map_of_line(line, finder);
      for (Run run : entry->second) {
        const std::int64_t wanted = head > 0 ? head - ranks : run.tasks;
        ranks += run.tasks;
        if (ranks > kMostRanks) fail("a map may have {} ranks at most", kMostRanks);
        if (wanted <= 0) continue;
        run.tasks = static_cast<int>(std::min<std::int64_t>(run.tasks, wanted));
        tasks_on[run.node] += run.tasks;
        if (tasks_on[run.node] > kMostTasksPerNode) {
          fail("{} gets more than {} ranks, which Slurm runs on no node; use a map that fits",
               allocation.nodes[run.node].name, kMostTasksPerNode);
        }
        append(map, run);
      }
    } catch (const Error& error) {
      fail("{}, line {}: {}", path, number, error.what());
    }
  }
  if (map.empty()) fail("{} names no node; write one on each line, like n1 or n1:2", path);
  return map;
}

}  // namespace steplace
