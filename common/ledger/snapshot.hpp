#pragma once

// A snapshot is a cache of the state up to some point of the journal. It is binary because every step reads
// it, and laid out so that a step reads little of it: a head, two tables, and records that are fetched one by
// one. One that is missing, damaged or from another build is ignored, and the journal is read from its start.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "common/base/file.hpp"
#include "common/queue/state.hpp"

namespace steplace {

/// A record turned out to be unreadable only when it was needed. This is no `Error`, as it says nothing about
/// the step that was being dealt with: the whole change has to start over without the snapshot.
struct DamagedSnapshot : std::exception {
  [[nodiscard]] const char* what() const noexcept override {
    return "the ledger's snapshot is damaged; delete it";
  }
};

class SnapshotFile;

struct Snapshot {
  /// Its nodes and sleepers are read from `file` when they are needed.
  State state;
  /// How many of the journal's bytes it covers.
  std::int64_t offset = 0;
  std::int64_t size = 0;
  std::shared_ptr<const SnapshotFile> file;
};

/// `source` is the file that `state` was read from, if any. What is still only there is copied as it is.
std::string encode_snapshot(const State& state, std::int64_t offset, const SnapshotFile* source = nullptr);

/// With `whole`, all of the file is read at once. Without, it must not be replaced while the state is in use.
std::optional<Snapshot> read_snapshot(const std::string& path, bool whole);
std::optional<Snapshot> decode_snapshot(std::string bytes);

}  // namespace steplace
