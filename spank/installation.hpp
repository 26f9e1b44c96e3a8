#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <memory>
#include <string>

#include "common/base/file.hpp"

namespace steplace {

/// The path of a program that is installed with the plugin.
inline std::string beside_plugin(const std::string& program) {
  Dl_info plugin{};
  dladdr(reinterpret_cast<void*>(&beside_plugin), &plugin);
  const std::unique_ptr<char, void (*)(void*)> real(realpath(plugin.dli_fname, nullptr), std::free);
  return parent_of(real ? real.get() : plugin.dli_fname) + "/" + program;
}

}  // namespace steplace
