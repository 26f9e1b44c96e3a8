#include "common/ledger/snapshot.hpp"

#include <cereal/archives/binary.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <cstring>
#include <functional>
#include <sstream>

#include "common/ledger/schema.hpp"

namespace steplace {

template <typename Archive, HasFields Record>
void serialize(Archive& archive, Record& record) {
  for_each_field<Record>([&](const char* /*name*/, auto member) { archive(record.*member); });
}

template <typename Archive>
void serialize(Archive& archive, Run& run) {
  archive(run.node, run.tasks);
}

namespace {

using Seal = std::size_t;

template <typename... Records>
std::string field_names() {
  std::string names;
  (for_each_field<Records>([&](const char* name, auto /*member*/) { names += name; }), ...);
  return names;
}

/// Fits only these bytes, and only a build with the same fields.
Seal seal_of(std::string_view body) {
  const std::string build =
      STEPLACE_VERSION + field_names<State, Allocation, Node, Resources, Lane, Step, Request, Owner, Process,
                                     Demand, Wish, Progress, Link>();
  return std::hash<std::string_view>()(body) ^ std::hash<std::string>()(build);
}

}  // namespace

std::string encode_snapshot(const State& state, std::int64_t offset) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(offset, state);
  std::string bytes = std::move(stream).str();
  const Seal seal = seal_of(bytes);
  return bytes.append(reinterpret_cast<const char*>(&seal), sizeof seal);
}

std::optional<Snapshot> decode_snapshot(const std::string& bytes) {
  if (bytes.size() < sizeof(Seal)) return std::nullopt;
  const std::string_view body(bytes.data(), bytes.size() - sizeof(Seal));
  Seal seal = 0;
  std::memcpy(&seal, bytes.data() + body.size(), sizeof seal);
  if (seal != seal_of(body)) return std::nullopt;
  std::istringstream stream(bytes);
  Snapshot snapshot;
  cereal::BinaryInputArchive{stream}(snapshot.offset, snapshot.state);
  return snapshot;
}

}  // namespace steplace
