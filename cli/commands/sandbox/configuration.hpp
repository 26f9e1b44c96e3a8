#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/commands/sandbox/sandbox.hpp"

namespace steplace {

inline constexpr int kControllerPort = 6817;

/// A path in the sandbox's folder. That is on a file system of the sandbox's own, so it goes when that does.
std::string sandbox_path(const std::string& name);

struct SandboxNode {
  std::string name;
  std::string host_name;
};

struct Configuration {
  std::vector<SandboxNode> nodes;
  /// By name in the sandbox's folder.
  std::map<std::string, std::string> files;
  /// Symbolic links, and their targets.
  std::map<std::string, std::string> links;
  /// Those of `files` that are to be devices, as Slurm takes no other file for a GPU.
  std::vector<std::string> devices;
};

Configuration configure(const SandboxOptions& options, const std::string& plugin);

}  // namespace steplace
