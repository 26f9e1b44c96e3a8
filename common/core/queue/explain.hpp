#pragma once

#include <string>
#include <vector>

#include "common/core/queue/node_occupancy.hpp"

namespace steplace {

/// Why a step has no nodes yet.
struct Reason {
  /// "1 node of its own".
  std::string needs;
  /// "n1 is held by 42.0 (sim)".
  std::string cause;
  /// Empty if there is nothing to do but wait.
  std::string way_out;
  std::vector<Ticket> blockers;
  /// Whether it waits only for plain steps that are being created this moment.
  bool is_brief = false;

  /// "waits for NEEDS: CAUSE".
  [[nodiscard]] std::string summary() const;
  /// The same, with the way out.
  [[nodiscard]] std::string sentence() const;
};

/// Whether users would say that `step` waits: in our queue, or pending in Slurm.
bool is_held_back(const Step& step);

Reason explain(const State& state, const NodeOccupancy& occupancy, const Step& step);

}  // namespace steplace
