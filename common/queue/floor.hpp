#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/placement/place.hpp"
#include "common/queue/state.hpp"

namespace steplace {

/// A step that Slurm is placing may land anywhere, and holds up exclusive ones for this long. After that it
/// is pending in the controller, maybe for good; if it does land on a held node, it starts over in our queue.
inline constexpr Micros kLandingTime = 2 * kSecond;

/// Who is on which node, and what that leaves for another step.
class Floor {
 public:
  /// Picks the steps that a question takes to be there.
  using Counted = std::function<bool(const Step&)>;
  static bool everyone(const Step& /*step*/) { return true; }

  /// A step in the way, and what it has that is wanted.
  struct Obstacle {
    Ticket ticket;
    /// See `Progress`.
    std::int64_t granted_at;
    enum class Has { node, cpus, memory, gres, no_nodes_yet } has;
  };

  Floor(const State& state, Micros time);
  void add(const Step& step);

  /// `step`'s wish, with what its links have decided.
  [[nodiscard]] static Wish wish_of(const Step& step);

  [[nodiscard]] Offers offers(const Step& step, const Counted& counted = everyone) const;

  /// Whether the counted steps leave `step` room for `map`.
  [[nodiscard]] bool holds(const Step& step, const RankMap& map, const Counted& counted) const;

  /// The nearest exclusive ancestor, inside whose nodes the step must stay.
  [[nodiscard]] const Step* enclosure(const Step& step) const;

  /// The steps that leave `step` less of `node` than it could use.
  [[nodiscard]] std::vector<Obstacle> obstacles(const Step& step, NodeIndex node) const;

  /// A step that may not share `node` with `step`.
  [[nodiscard]] const Step* rival(const Step& step, NodeIndex node) const;

  /// Whether `map` puts `step` beside an ancestor or a partner.
  [[nodiscard]] bool crowds_in(const Step& step, const RankMap& map) const;

  [[nodiscard]] bool lane_holds(const std::string& lane, NodeIndex node) const;
  [[nodiscard]] int lane_size(const std::string& lane) const;
  /// Whether the lane would keep to `step`'s cap with `map` added to its counted steps.
  [[nodiscard]] bool within_lane_cap(const Step& step, const RankMap& map,
                                     const Counted& counted = everyone) const;

  /// A quick look, for a step without relations, at the nodes that no exclusive step holds and that are not
  /// `withheld`. If it is false, `offers` and `place` would find no room.
  [[nodiscard]] bool may_have_room(const Step& step, const std::function<bool(NodeIndex)>& withheld) const;

 private:
  struct Tenant {
    const Step* step;
    int tasks;
  };
  enum class Relation {
    ignored,  ///< an ancestor, or one of the two shares with any
    partner,  ///< they share the node by request
    kin,      ///< not partners, but both overlap a third step there; only we keep their CPUs apart
    stranger,
  };

  [[nodiscard]] const std::vector<Tenant>& tenants(NodeIndex node) const { return tenants_[slots_[node]]; }
  /// Null unless a sleeper holds `node` against `step`. It stands in for that one, with no more than its
  /// ticket, its lane and `granted_at`, and only until the next call.
  [[nodiscard]] const Step* sleeper_against(const Step& step, NodeIndex node) const;
  [[nodiscard]] std::vector<const Step*> own_line(const Step& step, const Step& other) const;
  [[nodiscard]] bool joins_a_child_of(const Step& step, const Step& other, NodeIndex node) const;
  [[nodiscard]] Relation relation(const Step& step, const Step& other, NodeIndex node) const;
  [[nodiscard]] bool may_land_on(const Step& step, const Step& unplaced, NodeIndex node) const;
  [[nodiscard]] std::optional<Resources> taken_by(const Tenant& tenant, const Step& step,
                                                  NodeIndex node) const;
  [[nodiscard]] bool would_overlap(const Step& step, NodeIndex node) const;
  [[nodiscard]] bool may_overlap_elsewhere(const Step& step) const;
  [[nodiscard]] Demand demand_on(const Step& step, NodeIndex node) const;
  [[nodiscard]] int free_room(const Step& step, NodeIndex node, const Counted& counted) const;
  void leave_out_fellows(const Step& step, Offers& offers) const;

  const State* state_;
  /// As they were at first: one that has woken since is among no `tenants_`.
  Sleepers sleepers_;
  mutable std::vector<Step> stand_ins_;
  /// For each node, its place in `tenants_`. The first is for all that have none.
  std::vector<int> slots_;
  std::vector<std::vector<Tenant>> tenants_;
  /// The nodes that no sleeper holds.
  std::vector<NodeIndex> open_nodes_;
  std::vector<const Step*> landing_;
  /// The steps that some tenant has asked to share with.
  std::set<Ticket> invited_;
  bool has_daemons_ = false;
  std::map<std::string, std::map<NodeIndex, std::vector<const Step*>>> lanes_;
  std::map<std::string, int> sleeping_lane_sizes_;
};

}  // namespace steplace
