#pragma once

#include <algorithm>

namespace steplace {

using std::ranges::all_of;
using std::ranges::any_of;
using std::ranges::contains;

template <typename List, typename Value>
void add_once(List& list, const Value& value) {
  if (!contains(list, value)) list.push_back(value);
}

template <typename List>
int length(const List& list) {
  return static_cast<int>(list.size());
}

}  // namespace steplace
