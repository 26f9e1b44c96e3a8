#pragma once

// A snapshot is a cache of the state up to some point of the journal. It is binary because every step reads
// it. One that is missing, damaged or from another build is ignored, and the journal is read from its start.

#include <cstdint>
#include <optional>
#include <string>

#include "common/queue/state.hpp"

namespace steplace {

struct Snapshot {
  State state;
  /// How many of the journal's bytes it covers.
  std::int64_t offset = 0;
};

std::string encode_snapshot(const State& state, std::int64_t offset);
std::optional<Snapshot> decode_snapshot(const std::string& bytes);

}  // namespace steplace
