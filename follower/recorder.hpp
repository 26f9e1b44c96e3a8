#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <vector>

#include "common/binding/follower_setup.hpp"
#include "common/binding/records.hpp"
#include "follower/affinity_enforcer.hpp"

namespace steplace {

/// Enters what changes in the ledger. It writes from a thread of its own, so that a hung state folder holds
/// up no binding; and so it lives until the process ends.
class Recorder {
 public:
  Recorder(FollowerSetup setup, Topology topology)
      : setup_(std::move(setup)), topology_(std::move(topology)) {}

  /// `ranks` are all that the step has now. Any that is missing was still there at `last_look`.
  void take(const std::vector<Rank>& ranks, const AffinityEnforcer::Moves& moves, Micros last_look);

 private:
  struct Seen {
    Sighting sighting;
    int changes = 0;
    /// Since when it has had too many busy threads at each look.
    std::optional<Micros> crowded_since;
  };

  [[noreturn]] void write_for_ever();

  FollowerSetup setup_;
  Topology topology_;
  /// By `Rank::root`.
  std::map<int, Seen> latest_;
  bool has_writer_ = false;
  std::mutex mutex_;
  std::condition_variable has_news_;
  std::vector<Sighting> unwritten_;
};

}  // namespace steplace
