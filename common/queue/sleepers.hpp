#pragma once

// Most steps of a large job are exclusive ones that run by themselves, and waiters that stand behind one just
// like them. Neither plays a part in a change that is not about it. So they stay in the snapshot, and a
// change costs little more with 15,000 steps than with 15.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/queue/step.hpp"

namespace steplace {

/// What is known of the sleepers without waking them. It never changes, and its tables are read as they are.
struct SleeperIndex {
  struct Sleeper {
    std::uint32_t ticket;
    /// Of its record, which ends where the next begins. The first waiter of each kind is awake, and has none.
    std::uint32_t offset;
    int id;
    int pid;
    std::uint32_t name_hash;
    /// From 1, and the same for waiters that ask for the same. 0 for a step that holds nodes.
    std::uint32_t kind;
  };

  /// A sleeper on a node.
  struct Hold {
    /// In `sleepers`; -1 if the node has none.
    int sleeper = -1;
    std::uint16_t tasks = 0;
    /// In `lanes`.
    std::uint16_t lane = 0;
    std::int64_t granted_at = 0;
  };

  /// By ticket.
  std::vector<Sleeper> sleepers;
  /// One for each node, or none at all.
  std::vector<Hold> holds;
  std::vector<std::string> lanes;
  /// Of their sruns.
  std::vector<std::string> hosts;
  std::function<Step(std::size_t)> load;
};

std::uint32_t hash_of_name(const std::string& name);

/// Which of them are still asleep.
class Sleepers {
 public:
  using Sleeper = SleeperIndex::Sleeper;

  Sleepers();
  Sleepers(std::shared_ptr<const SleeperIndex> index, std::vector<bool> asleep)
      : index_(std::move(index)), asleep_(std::move(asleep)) {}

  [[nodiscard]] const SleeperIndex& index() const { return *index_; }
  [[nodiscard]] bool is_asleep(std::size_t at) const { return asleep_[at]; }
  [[nodiscard]] std::size_t count() const;

  /// The place of `ticket` in the index, whether or not it is still asleep.
  [[nodiscard]] std::optional<std::size_t> place_of(Ticket ticket) const;
  /// The place of the next waiter of the same kind.
  [[nodiscard]] std::optional<std::size_t> next_alike(Ticket ticket) const;

  /// Null unless a sleeper holds the node.
  [[nodiscard]] const SleeperIndex::Hold* hold_on(NodeIndex node) const {
    const auto& holds = index_->holds;
    return holds.empty() || holds[node].sleeper < 0 || !asleep_[holds[node].sleeper] ? nullptr : &holds[node];
  }

  /// Calls `visit` with the place of each that is asleep and passes `test`.
  template <typename Test, typename Visit>
  void for_each(const Test& test, const Visit& visit) const {
    const auto& all = index_->sleepers;
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (test(all[at]) && asleep_[at]) visit(at);
    }
  }

  Step wake(std::size_t at);

 private:
  std::shared_ptr<const SleeperIndex> index_;
  std::vector<bool> asleep_;
};

}  // namespace steplace
