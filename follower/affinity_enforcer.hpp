#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/binding/follower_setup.hpp"
#include "common/binding/rank.hpp"
#include "follower/confinement.hpp"
#include "follower/process_tree.hpp"

namespace steplace {

/// Carries out --confine for one step on one node.
class AffinityEnforcer {
 public:
  /// `area` is what the step may use.
  AffinityEnforcer(FollowerSetup setup, IdSet area) : setup_(std::move(setup)), area_(std::move(area)) {}

  /// By `Rank::root`: where a rank was when it had to be brought back. One that had no binding yet has "".
  using Moves = std::map<int, std::string>;

  /// `ranks` are those of `tree`.
  Moves keep_order(const std::vector<Rank>& ranks, const ProcessTree& tree);

 private:
  [[nodiscard]] bool is_own(const Rank& rank) const {
    return processes_.contains(rank.launcher != 0 ? rank.launcher : rank.root);
  }
  /// With null in place of each rank that a launcher has yet to start.
  [[nodiscard]] std::vector<const Rank*> with_latecomers(const std::vector<const Rank*>& ranks) const;
  [[nodiscard]] ConfinedRank tenant_for(const Rank* rank) const;

  FollowerSetup setup_;
  IdSet area_;
  /// The step's.
  IdSet processes_;
  /// Of the step's ranks, by `Rank::root`.
  std::map<int, IdSet> homes_;
};

}  // namespace steplace
