#pragma once

#include <algorithm>
#include <iterator>
#include <set>

namespace steplace {

/// The kernel's ids, of CPUs or of anything else that it lists as "0-3,8".
using IdSet = std::set<int>;

inline bool is_within(const IdSet& part, const IdSet& whole) {
  return std::includes(whole.begin(), whole.end(), part.begin(), part.end());
}

inline IdSet common_to(const IdSet& a, const IdSet& b) {
  IdSet both;
  std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), std::inserter(both, both.end()));
  return both;
}

inline IdSet without(const IdSet& all, const IdSet& some) {
  IdSet rest;
  std::set_difference(all.begin(), all.end(), some.begin(), some.end(), std::inserter(rest, rest.end()));
  return rest;
}

inline bool meet(const IdSet& a, const IdSet& b) {
  return std::any_of(a.begin(), a.end(), [&](int id) { return b.contains(id); });
}

inline void add_all(IdSet& into, const IdSet& more) {
  into.insert(more.begin(), more.end());
}

}  // namespace steplace
