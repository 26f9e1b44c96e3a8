#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace steplace {

/// Generic resources by name. A typed one counts under both names: "gpu" and "gpu:a100".
using Gres = std::map<std::string, std::int64_t>;

/// Memory that Slurm does not track.
inline constexpr std::int64_t kAnyMemory = std::int64_t{1} << 50;

struct Resources {
  int cpus = 0;
  std::int64_t memory_mb = kAnyMemory;
  Gres gres;

  Resources& operator-=(const Resources& taken);
  bool operator==(const Resources&) const = default;
};

/// A node, and what the job has of it.
struct Node {
  std::string name;
  std::string host_name;
  std::string address;
  std::string features;
  int sockets = 1;
  int threads_per_core = 1;
  Resources resources;
  /// It has failed under --no-kill, or the job has given it back.
  bool lost = false;

  bool operator==(const Node&) const = default;
};

/// A position in `Allocation::nodes`.
using NodeIndex = int;

/// A vector of nodes that may still be in a snapshot, as a step needs the names of only a few of them. To
/// change it, or to go through all of it, loads the rest.
class NodeList {
 public:
  static constexpr std::size_t kBlockSize = 64;
  /// Gives that block of nodes.
  using Loader = std::function<std::vector<Node>(std::size_t)>;

  NodeList() = default;
  NodeList(std::vector<Node> nodes) : all_(std::move(nodes)) {}
  /// `kinds` are nameless nodes, and `kind_of` has an index of them for each node.
  NodeList(std::vector<Node> kinds, std::vector<std::uint32_t> kind_of, Loader loader)
      : kinds_(std::move(kinds)), kind_of_(std::move(kind_of)), loader_(std::move(loader)) {}

  /// Whether it is just as the snapshot has it.
  [[nodiscard]] bool is_stored() const { return !kind_of_.empty(); }
  [[nodiscard]] std::size_t size() const { return is_stored() ? kind_of_.size() : all_.size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }

  [[nodiscard]] const Node& at(std::size_t index) const;
  const Node& operator[](std::size_t index) const { return at(index); }
  /// A node that has the same resources, but maybe no names. It costs nothing to load.
  [[nodiscard]] const Node& hardware(std::size_t index) const {
    return is_stored() ? kinds_[kind_of_[index]] : all_[index];
  }

  [[nodiscard]] const std::vector<Node>& all() const;
  [[nodiscard]] auto begin() const { return all().begin(); }
  [[nodiscard]] auto end() const { return all().end(); }
  std::vector<Node>& edit();

  bool operator==(const NodeList& other) const { return all() == other.all(); }

 private:
  mutable std::vector<Node> all_;
  mutable std::map<std::size_t, std::vector<Node>> blocks_;
  std::vector<Node> kinds_;
  std::vector<std::uint32_t> kind_of_;
  Loader loader_;
};

}  // namespace steplace
