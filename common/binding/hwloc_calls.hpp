#pragma once

// HWLOC(bitmap_next) is hwloc_bitmap_next, from a library that is loaded on first use.

#include <hwloc.h>

#include "common/binding/hardware.hpp"

namespace steplace {

void* hwloc_symbol(const char* name);

/// Each lambda has a type of its own, so each call looks its function up once.
template <typename Function, typename Name>
Function looked_up(const Name& name) {
  static const auto function = reinterpret_cast<Function>(hwloc_symbol(name()));
  return function;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): a name to paste, not an expression
#define HWLOC(function) looked_up<decltype(&hwloc_##function)>([] { return "hwloc_" #function; })

IdSet ids_in(hwloc_const_bitmap_t bitmap);

}  // namespace steplace
