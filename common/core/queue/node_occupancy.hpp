#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/core/placement/place.hpp"
#include "common/core/queue/gpus.hpp"
#include "common/core/queue/state.hpp"

namespace steplace {

/// A step that Slurm is placing may land anywhere, and holds up exclusive ones for this long. After that it
/// is pending in the controller, maybe for good; if it does land on a held node, it starts over in our queue.
inline constexpr Micros kPlacingTime = 2 * kSecond;

/// Who is on which node, and what that leaves for another step.
class NodeOccupancy {
 public:
  /// Picks the steps that a question takes to be there. Null for all of them.
  using Counted = std::function<bool(const Step&)>;

  /// A step in the way, and what it has that is wanted.
  struct Obstacle {
    Ticket ticket;
    /// See `Progress`.
    std::int64_t nodes_granted_before;
    enum class Has { node, cpus, memory, gres, no_nodes_yet } has;
    /// Which GRES that is.
    std::string gres;
  };

  NodeOccupancy(const State& state, Micros time);

  /// `step`'s wish, with what its links have decided.
  [[nodiscard]] static PlacementSpec spec_of(const Step& step);

  /// What the nodes offer to `step` if only its ancestors are there.
  [[nodiscard]] Offers offers_beside_ancestors(const Step& step) const;
  [[nodiscard]] Offers offers(const Step& step, const Counted& counted = nullptr) const;

  /// Whether the counted steps leave `step` room for `map`.
  [[nodiscard]] bool holds(const Step& step, const RankMap& map, const Counted& counted) const;

  /// The nearest exclusive ancestor, inside whose nodes the step must stay.
  [[nodiscard]] const Step* enclosure(const Step& step) const;

  /// The steps that leave `step` less of `node` than it could use.
  [[nodiscard]] std::vector<Obstacle> obstacles(const Step& step, NodeIndex node) const;

  /// A step that may not share `node` with `step`.
  [[nodiscard]] const Step* rival(const Step& step, NodeIndex node) const;

  /// How `step` would run on `map`. See `Progress`.
  struct Sharing {
    bool crowds_in = false;
    bool has_chosen_gpus = false;
  };
  [[nodiscard]] Sharing sharing_on(const Step& step, const RankMap& map) const;

  /// For a step whose GPUs we choose. Nodes that need the same have one share.
  [[nodiscard]] std::vector<GpuShare> gpu_shares(const Step& step) const;

  [[nodiscard]] bool lane_holds(const std::string& lane, NodeIndex node) const;
  [[nodiscard]] int lane_size(const std::string& lane) const;
  /// Whether the lane would keep to `step`'s cap with `map` added to its counted steps.
  [[nodiscard]] bool within_lane_cap(const Step& step, const RankMap& map,
                                     const Counted& counted = nullptr) const;

  /// Those that no exclusive step has.
  [[nodiscard]] std::vector<NodeIndex> unheld_nodes() const;
  /// A quick look, for a step without relations, at the unheld ones of `nodes` that are not `withheld`. If it
  /// is false, `offers` and `place` would find no room there.
  [[nodiscard]] bool may_have_room(const Step& step, const std::vector<NodeIndex>& nodes,
                                   const std::function<bool(NodeIndex)>& withheld) const;

 private:
  enum class Relation {
    ignored,  ///< an ancestor, or one of the two shares with any
    partner,  ///< they share the node by request
    kin,      ///< not partners, but both overlap a third step there; only we keep their CPUs apart
    stranger,
  };

  [[nodiscard]] const std::vector<Tenant>& tenants(NodeIndex node) const {
    return state_->index.tenants_of(node);
  }
  [[nodiscard]] Offers idle_offers_for(const Step& step) const;
  [[nodiscard]] bool is_stranger_to_all(const Step& step) const;
  [[nodiscard]] std::vector<const Step*> own_line(const Step& step, const Step& other) const;
  [[nodiscard]] bool joins_a_child_of(const Step& step, const Step& other, NodeIndex node) const;
  [[nodiscard]] Relation relation(const Step& step, const Step& other, NodeIndex node) const;
  [[nodiscard]] bool may_land_on(const Step& step, const Step& unplaced, NodeIndex node) const;
  [[nodiscard]] std::optional<Resources> taken_by(const Tenant& tenant, const Step& step,
                                                  NodeIndex node) const;
  [[nodiscard]] Resources taken_by_slurms_count(const Tenant& tenant, const Step& step, NodeIndex node,
                                                Relation related, bool with_gpus) const;
  [[nodiscard]] bool crowds_in(const Step& step, NodeIndex node) const;
  [[nodiscard]] bool may_choose_gpus(const Step& step, NodeIndex node) const;
  [[nodiscard]] bool keeps_gpus(const Step& tenant, const Step& step, NodeIndex node) const;
  [[nodiscard]] std::vector<const Step*> unsettled_before(const Step& step, NodeIndex node) const;
  [[nodiscard]] bool would_overlap(const Step& step, NodeIndex node) const;
  [[nodiscard]] bool may_overlap_elsewhere(const Step& step) const;
  [[nodiscard]] Demand demand_on(const Step& step, NodeIndex node) const;
  [[nodiscard]] int free_room(const Step& step, NodeIndex node, const Counted& counted) const;
  void keep_to_lenders(const Step& step, Offers& offers) const;
  void leave_out_fellows(const Step& step, Offers& offers) const;

  const State* state_;
  /// The steps that Slurm is placing at the moment.
  std::vector<const Step*> being_placed_;
};

}  // namespace steplace
