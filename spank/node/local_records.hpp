#pragma once

// What a task must know to choose its CPUs stays on its node, in a folder of the user's own in /dev/shm. So
// that choice depends on no shared file system. The folder has one small file of each kind for all of the
// user's jobs.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.hpp"
#include "common/binding/records.hpp"

namespace steplace {

class LocalRecords {
 public:
  LocalRecords(std::uint32_t job, const std::string& node);

  /// Reading a large machine takes a while, so it is done once for each job.
  [[nodiscard]] Topology topology() const;

  /// Until it is destroyed, no other task reads or adds a record. So tasks that choose their CPUs do so one
  /// at a time, each seeing those before.
  class Turn {
   public:
    /// It fails if /dev/shm is missing or read-only.
    explicit Turn(const LocalRecords& records);

    /// The job's tasks on this node that are still there, and all of `step`'s.
    [[nodiscard]] std::vector<TaskRecord> neighbours(int step) const;
    void add(const TaskRecord& task) const;

   private:
    const LocalRecords* records_;
    File file_;
    FileLock lock_;
  };

 private:
  std::string folder_;
  /// Each line starts with it.
  std::string key_;
};

}  // namespace steplace
