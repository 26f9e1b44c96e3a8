#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/process.hpp"
#include "common/binding/rank.hpp"

namespace steplace {

using ProcessTable = std::map<int, ProcessEntry>;

/// A process's environment, as it was when its program started.
class Variables {
 public:
  explicit Variables(const std::string& block) : block_('\0' + block) {}

  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;
  [[nodiscard]] std::optional<int> number(std::string_view name) const;

 private:
  std::string block_;
};

/// Reads /proc, or a stored copy of it. Any process may end at any moment, and then reads as nothing.
class ProcFiles {
 public:
  explicit ProcFiles(std::string root = "/proc") : root_(std::move(root)) {}

  /// The calling user's processes and all that are above them.
  [[nodiscard]] ProcessTable own_processes() const;

  /// Nothing for a zombie.
  [[nodiscard]] std::optional<ProcessEntry> entry(int pid) const;
  /// The main thread first.
  [[nodiscard]] std::vector<Thread> threads(const ProcessEntry& process) const;
  [[nodiscard]] bool is_runnable(const Thread& thread) const;
  [[nodiscard]] std::string cpus_allowed(int pid) const;
  [[nodiscard]] std::string mems_allowed(int pid) const;
  [[nodiscard]] Variables variables(int pid) const;
  [[nodiscard]] std::vector<std::string> open_files(int pid) const;
  /// Its command line, with spaces between the words.
  [[nodiscard]] std::string title(int pid) const;

  /// Whether `pid` is on another of several nodes that one machine plays, each with a host name of its own.
  [[nodiscard]] bool is_on_other_node(int pid) const;

 private:
  [[nodiscard]] std::string read(int pid, std::string_view file) const;

  std::string root_;
  mutable std::optional<bool> has_several_nodes_;
};

}  // namespace steplace
