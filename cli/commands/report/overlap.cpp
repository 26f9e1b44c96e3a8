#include "cli/commands/report/overlap.hpp"

#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "common/base/format.hpp"
#include "common/base/text.hpp"
#include "common/binding/rank.hpp"

namespace steplace {
namespace {

using Launch = std::tuple<std::uint32_t, int, int>;

Launch launch_of(const Binding& rank) {
  return {rank.job, rank.step, rank.launcher};
}

bool can_meet(const Binding& a, const Binding& b) {
  return launch_of(a) == launch_of(b) || (a.works && b.works && (a.may_meet_others || b.may_meet_others));
}

class Sweep {
 public:
  /// In order of `Binding::from`.
  void add(const Binding& rank) {
    const Mask& mask = *rank.mask;
    auto& fellows = present(mask, rank.from);
    const auto met = std::count_if(fellows.begin(), fellows.end(),
                                   [&](const Binding* other) { return can_meet(rank, *other); });
    const bool crowded = static_cast<std::size_t>(met) >= mask.cpus.size();
    for (const Binding* other : fellows) {
      // A crowd is one finding, however many launches make it up.
      if (crowded) note(rank, *other, mask.tie == Tie::pinned ? *other : *fellows.front());
      if (!crowded && mask.tie == Tie::pinned && launch_of(rank) != launch_of(*other)) {
        note(rank, *other, *other);
      }
    }
    for (const Mask* near : mask.neighbours) {
      if (mask.tie != Tie::pinned || near->tie != Tie::pinned) continue;
      for (const Binding* other : present(*near, rank.from)) note(rank, *other, *other);
    }
    fellows.push_back(&rank);
  }

  [[nodiscard]] std::vector<Overlap> overlaps() const {
    std::vector<Overlap> all;
    for (const auto& [launches, found] : found_) {
      all.push_back({{found.ranks.begin(), found.ranks.end()}, found.cpus});
    }
    return all;
  }

 private:
  struct Found {
    std::set<const Binding*> ranks;
    std::set<std::pair<const Mask*, const Mask*>> masks;
    IdSet cpus;
  };

  std::vector<const Binding*>& present(const Mask& mask, Micros time) {
    auto& ranks = present_[&mask];
    std::erase_if(ranks, [&](const Binding* rank) { return rank->until <= time; });
    return ranks;
  }

  /// Under the launches of `a` and `first`.
  void note(const Binding& a, const Binding& b, const Binding& first) {
    if (!can_meet(a, b)) return;
    Found& found = found_[std::minmax({launch_of(a), launch_of(first)})];
    found.ranks.insert({&a, &b});
    if (found.masks.emplace(a.mask, b.mask).second) {
      add_all(found.cpus, common_to(a.mask->cpus, b.mask->cpus));
    }
  }

  std::unordered_map<const Mask*, std::vector<const Binding*>> present_;
  std::map<std::pair<Launch, Launch>, Found> found_;
};

}  // namespace

std::vector<Overlap> find_overlaps(const std::vector<Binding>& bindings) {
  std::vector<const Binding*> bound;
  for (const Binding& rank : bindings) {
    if (rank.mask->tie != Tie::unbound && rank.from < rank.until) bound.push_back(&rank);
  }
  std::stable_sort(bound.begin(), bound.end(),
                   [](const auto* a, const auto* b) { return a->from < b->from; });
  Sweep sweep;
  for (const Binding* rank : bound) sweep.add(*rank);
  return sweep.overlaps();
}

std::string name_ranks(const std::vector<const Binding*>& ranks) {
  struct Named {
    IdSet ranks;
    std::vector<std::string> pids;
  };
  std::map<Launch, Named> launches;
  std::map<std::pair<std::uint32_t, int>, std::set<int>> launchers;
  for (const Binding* rank : ranks) {
    Named& named = launches[launch_of(*rank)];
    launchers[{rank->job, rank->step}].insert(rank->launcher);
    if (rank->rank == kUnknownRank) {
      named.pids.push_back(formatted("pid {}", rank->pid));
    } else {
      named.ranks.insert(rank->rank);
    }
  }
  std::vector<std::string> names;
  for (auto& [launch, named] : launches) {
    const auto [job, step, launcher] = launch;
    if (!named.ranks.empty()) named.pids.insert(named.pids.begin(), listed("rank", named.ranks));
    const bool is_ambiguous = launcher != 0 && launchers[{job, step}].size() > 1;
    names.push_back(formatted("{} of {}{}", enumerate(named.pids), full_id(job, step),
                              is_ambiguous ? formatted(" (launcher {})", launcher) : ""));
  }
  return enumerate(names);
}

}  // namespace steplace
