#pragma once

#include <optional>
#include <string>

#include "common/base/file.hpp"
#include "common/core/queue/sharing_claim.hpp"

namespace steplace {

/// A step's entry in a node's record of who is on it.
///
/// The record is an empty file, and all that it says is in locks on its bytes. So an entry ends with its
/// process however that dies, a full disk does not matter, and there is nothing to clean up or to parse.
class GateFile {
 public:
  explicit GateFile(const std::string& path);

  /// Enters the step, unless there is one that it may not share the node with. It then returns that one.
  [[nodiscard]] std::optional<SharingClaim> try_to_enter(const SharingClaim& claim) const;

 private:
  [[nodiscard]] std::vector<SharingClaim> tenants(std::uint32_t job, bool exclusive) const;
  void post(const SharingClaim& claim) const;

  File file_;
};

}  // namespace steplace
