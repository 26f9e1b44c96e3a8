#include "common/core/placement/place.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "common/base/lists.hpp"

namespace steplace {
namespace {

using Nodes = std::vector<NodeIndex>;

/// A bag of node sizes. Allocations have few different ones, which keeps `largest` cheap.
class Sizes {
 public:
  void add(int size, int count = 1) {
    counts_[size] += count;
    total_ += count;
  }
  void remove(int size) {
    --counts_[size];
    --total_;
  }
  [[nodiscard]] int count() const { return total_; }

  /// The sum of the `wanted` largest.
  [[nodiscard]] std::int64_t largest(int wanted) const {
    std::int64_t sum = 0;
    for (const auto& [size, count] : counts_) {
      if (wanted <= 0) break;
      sum += std::int64_t{size} * std::min(wanted, count);
      wanted -= count;
    }
    return sum;
  }

 private:
  std::map<int, int, std::greater<>> counts_;
  int total_ = 0;
};

/// Builds a set of nodes, from those that a wish requires, by the size `Offer::room` or `Offer::free`.
class Selection {
 public:
  Selection(const PlacementSpec& spec, const Offers& offers, int Offer::* size)
      : offers_(&offers), size_(size), tasks_left_(spec.tasks), gpus_left_(spec.gpus), open_(offers.size()) {
    // Neighbours are alike as a rule, and are added run by run.
    for (NodeIndex first = 0, end = 0; first < length(offers); first = end) {
      const Offer& offer = offers[first];
      while (end < length(offers) && offers[end].*size == offer.*size && offers[end].gpus == offer.gpus) {
        ++end;
      }
      if (offer.*size <= 0) continue;
      std::fill(open_.begin() + first, open_.begin() + end, true);
      sizes_.add(offer.*size, end - first);
      gpus_.add(offer.gpus, end - first);
    }
    for (const NodeIndex node : spec.required) {
      possible_ = possible_ && open_[node];
      if (open_[node]) take(node);
    }
  }

  [[nodiscard]] const Nodes& taken() const { return taken_; }
  [[nodiscard]] bool is_open(NodeIndex node) const { return open_[node]; }
  [[nodiscard]] int most_nodes() const { return length(taken_) + sizes_.count(); }
  [[nodiscard]] std::int64_t tasks_left_with(int nodes) const {
    return tasks_left_ - sizes_.largest(nodes - length(taken_));
  }

  /// Whether the best open nodes complete the set with exactly `nodes` members.
  [[nodiscard]] bool completes_with(int nodes) const {
    return possible_ && nodes >= length(taken_) && nodes <= most_nodes() && tasks_left_with(nodes) <= 0 &&
           gpus_.largest(nodes - length(taken_)) >= gpus_left_;
  }

  /// Whether that stays so with `node` as a member.
  [[nodiscard]] bool completes_with(int nodes, NodeIndex node) {
    take(node);
    const bool completes = completes_with(nodes);
    put_back();
    return completes;
  }

  void take(NodeIndex node) {
    const Offer& offer = (*offers_)[node];
    open_[node] = false;
    taken_.push_back(node);
    sizes_.remove(offer.*size_);
    gpus_.remove(offer.gpus);
    tasks_left_ -= offer.*size_;
    gpus_left_ -= offer.gpus;
  }

 private:
  void put_back() {
    const Offer& offer = (*offers_)[taken_.back()];
    open_[taken_.back()] = true;
    taken_.pop_back();
    sizes_.add(offer.*size_);
    gpus_.add(offer.gpus);
    tasks_left_ += offer.*size_;
    gpus_left_ += offer.gpus;
  }

  const Offers* offers_;
  int Offer::* size_;
  std::int64_t tasks_left_;
  std::int64_t gpus_left_;
  std::vector<bool> open_;
  bool possible_ = true;
  Nodes taken_;
  Sizes sizes_;
  Sizes gpus_;
};

/// A wish with rank 0's node decided, and the offers as that leaves them.
struct Attempt {
  PlacementSpec spec;
  Offers offers;
};

Attempt with_rank0_on(NodeIndex first, PlacementSpec spec, Offers offers) {
  spec.rank0 = {first};
  add_once(spec.required, first);
  if (spec.rank0_alone) {
    const Selection selection(spec, offers, &Offer::room);
    Offer& offer = offers[first];
    const std::int64_t rest = selection.tasks_left_with(spec.node_limit()) + offer.room;
    offer.room = std::min(offer.room, static_cast<int>(std::max<std::int64_t>(rest, 1)));
    offer.free = offer.free >= offer.room ? offer.room : 0;
  }
  return {std::move(spec), std::move(offers)};
}

/// The first answer that `work` gives for a choice of rank 0's node, the cheapest choice first.
template <typename Work>
auto for_some_rank0(const PlacementSpec& spec, const Offers& offers, int Offer::* size, const Work& work) {
  if (spec.rank0.empty()) return work(spec, offers);
  Nodes choices = spec.rank0;
  const auto key = [&](NodeIndex node) {
    return std::tuple(!contains(spec.required, node), -(offers[node].*size), offers[node].cost, node);
  };
  // The choices are nodes of one size, so if the best of them fails the others do.
  const NodeIndex best =
      *std::min_element(choices.begin(), choices.end(), [&](auto a, auto b) { return key(a) < key(b); });
  const Attempt attempt = with_rank0_on(best, spec, offers);
  return work(attempt.spec, attempt.offers);
}

std::optional<int> count_nodes(const PlacementSpec& spec, const Offers& offers) {
  const Selection selection(spec, offers, &Offer::room);
  const int most = std::min(spec.node_limit(), selection.most_nodes());
  if (most < spec.min_nodes || !selection.completes_with(most)) return std::nullopt;
  if (spec.rule == Rule::widest) return most;
  int count = spec.min_nodes;
  while (!selection.completes_with(count)) ++count;
  return count;
}

/// Each node's place in the wish's order; unlisted nodes share the last.
std::vector<int> turns(const PlacementSpec& spec, std::size_t nodes) {
  std::vector<int> turn(nodes, length(spec.order));
  for (int at = length(spec.order) - 1; at >= 0; --at) turn[spec.order[at]] = at;
  return turn;
}

/// Sorts after cost: packing wants large nodes, and an exclusive step should leave them for those who need
/// them.
int size_preference(const PlacementSpec& spec, const Offer& offer) {
  if (!spec.order.empty() || spec.rule == Rule::widest || spec.rule == Rule::available) return 0;
  return spec.rule == Rule::pack ? -offer.free : offer.room;
}

std::optional<Nodes> choose_nodes(const PlacementSpec& spec, const Offers& offers) {
  auto count = count_nodes(spec, offers);
  if (!count) return std::nullopt;
  Selection selection(spec, offers, &Offer::free);
  const bool fills_in_order = spec.rule == Rule::pack && !spec.order.empty();
  if (fills_in_order || spec.rule == Rule::available) {
    count = std::min(spec.node_limit(), selection.most_nodes());
  }
  if (*count < spec.min_nodes || !selection.completes_with(*count)) return std::nullopt;

  const auto turn = turns(spec, offers.size());
  const auto key = [&](NodeIndex node) {
    return std::tuple(turn[node], offers[node].cost, size_preference(spec, offers[node]), node);
  };
  Nodes candidates;
  for (NodeIndex node = 0; node < length(offers); ++node) {
    if (selection.is_open(node)) candidates.push_back(node);
  }
  // Most steps take only the first few.
  const auto is_later = [&](NodeIndex a, NodeIndex b) { return key(a) > key(b); };
  std::make_heap(candidates.begin(), candidates.end(), is_later);

  const auto done = [&] {
    const int size = length(selection.taken());
    return size >= (fills_in_order ? spec.min_nodes : *count) && selection.completes_with(size);
  };
  for (; !candidates.empty() && !done(); candidates.pop_back()) {
    std::pop_heap(candidates.begin(), candidates.end(), is_later);
    if (selection.completes_with(*count, candidates.back())) selection.take(candidates.back());
  }
  if (!done()) return std::nullopt;
  return selection.taken();
}

void sort_in_rank_order(Nodes& nodes, const PlacementSpec& spec, const Offers& offers) {
  const auto turn = turns(spec, offers.size());
  const auto key = [&](NodeIndex node) {
    const int size = spec.rule == Rule::pack ? size_preference(spec, offers[node]) : 0;
    return std::tuple(!contains(spec.rank0, node), turn[node], size, node);
  };
  std::sort(nodes.begin(), nodes.end(), [&](auto a, auto b) { return key(a) < key(b); });
}

std::vector<Run> share_out(const Nodes& nodes, const PlacementSpec& spec, const Offers& offers) {
  std::vector<Run> result;
  const int group = spec.tasks / length(nodes) >= spec.group ? std::max(spec.group, 1) : 1;
  for (const NodeIndex node : nodes) result.push_back({node, std::min(group, offers[node].free)});
  int left = spec.tasks - task_count(result);
  std::vector<Run*> in_turn;
  for (Run& share : result) in_turn.push_back(&share);
  // Slurm hands out a total of GPUs in the job's node order, wherever the tasks are.
  if (spec.gpus > 0 && spec.group > 0) std::ranges::sort(in_turn, {}, &Run::node);
  // Raise every node to a level, round after round; packing's first level is the top.
  const int step = spec.rule == Rule::pack ? spec.tasks : std::min(std::max(spec.plane, group), spec.tasks);
  for (int level = step; left > 0; level += std::min(step, spec.tasks - level)) {
    for (Run* share : in_turn) {
      const int more = std::min(left, std::min(level, offers[share->node].free) - share->tasks);
      share->tasks += more;
      left -= more;
    }
  }
  return result;
}

bool holds(const RankMap& map, const Offers& offers, int Offer::* size) {
  return all_of(shares(map), [&](const Run& share) { return offers[share.node].*size >= share.tasks; });
}

}  // namespace

Offers idle_offers(const Allocation& allocation, const Demand& demand, const PlacementSpec& spec) {
  Offers offers;
  offers.reserve(allocation.nodes.size());
  Offer offer;
  const Node* last = nullptr;
  for (std::size_t at = 0, count = allocation.nodes.size(); at < count; ++at) {
    const Node& node = allocation.hardware(at);
    if (&node != std::exchange(last, &node)) {
      const int tasks = room(demand, node, node.resources);
      offer =
          node.lost ? Offer{} : Offer{tasks, tasks, 0, static_cast<int>(usable_gpus(demand, node.resources))};
    }
    offers.push_back(offer);
  }
  for (const NodeIndex node : spec.excluded) offers[node] = {};
  return offers;
}

std::optional<RankMap> place(const PlacementSpec& spec, const Offers& offers) {
  if (!spec.map.empty()) {
    return holds(spec.map, offers, &Offer::free) ? std::optional(spec.map) : std::nullopt;
  }
  return for_some_rank0(spec, offers, &Offer::free, [](const PlacementSpec& decided, const Offers& left) {
    auto nodes = choose_nodes(decided, left);
    if (!nodes) return std::optional<RankMap>();
    sort_in_rank_order(*nodes, decided, left);
    return std::optional(deal(share_out(*nodes, decided, left), decided.plane));
  });
}

std::optional<int> node_count(const PlacementSpec& spec, const Offers& offers) {
  if (spec.map.empty()) return for_some_rank0(spec, offers, &Offer::room, count_nodes);
  return holds(spec.map, offers, &Offer::room) ? std::optional(length(shares(spec.map))) : std::nullopt;
}

std::vector<bool> useful_nodes(const PlacementSpec& spec, const Offers& offers) {
  std::vector<bool> useful(offers.size());
  for (const Run& run : spec.map) useful[run.node] = true;
  if (!spec.map.empty()) return useful;
  for (const NodeIndex node : spec.rank0) useful[node] = true;
  return for_some_rank0(spec, offers, &Offer::room, [&](const PlacementSpec& decided, const Offers& left) {
    Selection selection(decided, left, &Offer::room);
    const int count = count_nodes(decided, left).value_or(0);
    for (NodeIndex node = 0; node < length(left); ++node) {
      if (selection.is_open(node) && selection.completes_with(count, node)) useful[node] = true;
    }
    for (const NodeIndex node : decided.required) useful[node] = true;
    return useful;
  });
}

}  // namespace steplace
