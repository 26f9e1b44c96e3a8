#pragma once

#include <algorithm>

namespace steplace {

template <typename List, typename Value>
bool contains(const List& list, const Value& value) {
  return std::find(list.begin(), list.end(), value) != list.end();
}

template <typename List, typename Value>
void add_once(List& list, const Value& value) {
  if (!contains(list, value)) list.push_back(value);
}

template <typename List, typename Test>
bool any_of(const List& list, const Test& test) {
  return std::any_of(list.begin(), list.end(), test);
}

template <typename List, typename Test>
bool all_of(const List& list, const Test& test) {
  return std::all_of(list.begin(), list.end(), test);
}

template <typename List>
int length(const List& list) {
  return static_cast<int>(list.size());
}

}  // namespace steplace
