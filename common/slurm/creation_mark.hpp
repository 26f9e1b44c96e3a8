#pragma once

#include <cstdint>
#include <vector>

#include "common/base/file.hpp"

namespace steplace {

/// Tells this host that a plain srun is having a step created, so that a ledger that starts now can count it
/// in. It is a lock on a byte of a local folder: nothing is written, and it ends with the process.
class CreationMark {
 public:
  explicit CreationMark(std::uint32_t job);

  /// The pids of this user's sruns that have a mark for `job` on this host.
  static std::vector<int> holders(std::uint32_t job);

 private:
  Descriptor folder_;
};

}  // namespace steplace
