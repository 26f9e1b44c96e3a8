#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/core/placement/rank_map.hpp"

namespace steplace {

/// Job 42, on nodes n1, n2, … with these CPU counts.
inline Allocation allocation_of(const std::vector<int>& cpus) {
  Allocation allocation;
  allocation.job = 42;
  allocation.batch_host = "n1";
  for (const int count : cpus) {
    Node node;
    node.name = formatted("n{}", allocation.nodes.size() + 1);
    node.resources.cpus = count;
    allocation.nodes.push_back(node);
  }
  return allocation;
}

/// "n3:2 n1:1".
inline std::string text_of(const RankMap& map) {
  std::vector<std::string> runs;
  for (const Run& run : map) runs.push_back(formatted("n{}:{}", run.node + 1, run.tasks));
  return join(runs, " ");
}

template <typename Work>
std::string error_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

inline testing::AssertionResult says(const std::string& text, const std::string& part) {
  if (text.contains(part)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << text << "' lacks '" << part << "'";
}

/// The same numbers for the same seed, with every standard library.
class Dice {
 public:
  explicit Dice(int seed) : engine_(seed) {}
  int between(int least, int most) { return least + static_cast<int>(engine_() % (most - least + 1)); }
  bool one_in(int chances) { return between(1, chances) == 1; }

 private:
  std::mt19937 engine_;
};

class ScratchFolder {
 public:
  ScratchFolder() : path_(testing::TempDir() + "steplace.XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) fail("cannot make {}", path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace steplace
