#pragma once

#include <string>
#include <vector>

namespace steplace {

inline constexpr int kMostSandboxNodes = 256;

struct SandboxOptions {
  int nodes = 4;
  std::string sizes = "2";
  int memory_mb = 4000;
  /// "4", or "a100:2,v100:2".
  std::string gpus = "0";
  std::string host_prefix;
  std::vector<std::string> conf_lines;
  std::vector<std::string> plugin_arguments;
  bool no_plugin = false;
  std::vector<std::string> command;
};

}  // namespace steplace
