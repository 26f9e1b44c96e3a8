#pragma once

#include <optional>
#include <string>

#include "common/base/file.hpp"
#include "common/gate/pass.hpp"

namespace steplace {

/// A step's entry in a node's record of who is on it.
///
/// The record is an empty file, and all that it says is in locks on its bytes. So an entry ends with its
/// process however that dies, a full disk does not matter, and there is nothing to clean up or to parse.
class Tenancy {
 public:
  explicit Tenancy(const std::string& path);

  /// Enters the step, unless there is one that it may not share the node with. It then returns that one.
  [[nodiscard]] std::optional<Pass> try_to_enter(const Pass& pass) const;

 private:
  [[nodiscard]] std::vector<Pass> tenants(std::uint32_t job, bool exclusive) const;
  void post(const Pass& pass) const;

  File file_;
};

}  // namespace steplace
