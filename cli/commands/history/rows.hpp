#pragma once

// A timeline's rows. A node has as many as it ever had steps at once, so that no step hides another.

#include <vector>

#include "cli/commands/history/usage.hpp"

namespace steplace {

/// Rows that follow one another.
struct Band {
  int first = 0;
  int count = 0;

  bool operator==(const Band&) const = default;
};

struct Rows {
  /// For each node, and then one past the last.
  std::vector<int> first_of_node;
  /// For each step. One that never ran has none.
  std::vector<std::vector<Band>> bands;
};

Rows assign_rows(const Allocation& allocation, const std::vector<Step>& steps, Micros until);

}  // namespace steplace
