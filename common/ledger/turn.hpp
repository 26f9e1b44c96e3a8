#pragma once

#include <optional>

#include "common/base/file.hpp"
#include "common/base/job_control.hpp"

namespace steplace {

/// The lock on a journal, which all of a job's sruns need, so none may sit on it. Ctrl-Z waits until it is
/// released. A holder on this host that is stopped all the same is resumed.
class Turn {
 public:
  explicit Turn(const File& journal);

 private:
  std::optional<PostponedStop> postponed_;
  std::optional<FileLock> lock_;
};

}  // namespace steplace
