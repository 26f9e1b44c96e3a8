#pragma once

// What a task must know to choose its CPUs stays on its node, in a folder of the user's own in /dev/shm. So
// that choice depends on no shared file system. The folder has one small file of each kind for all of the
// user's jobs.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.hpp"
#include "common/binding/records.hpp"

namespace steplace {

bool is_alive(const TaskRecord& task);

class LocalRecords {
 public:
  /// `run` tells the job's runs apart, whose steps may have the same ids. Only a `Turn` needs it.
  LocalRecords(std::uint32_t job, const std::string& node, const std::string& run = "");

  /// Reading a large machine takes a while, so it is done once for each job.
  [[nodiscard]] Topology topology() const;
  [[nodiscard]] Devices devices() const;

  /// Until it is destroyed, no other task reads or adds a record. So tasks that choose their CPUs do so one
  /// at a time, each seeing those before.
  class Turn {
   public:
    /// It fails if /dev/shm is missing or read-only.
    explicit Turn(const LocalRecords& records);

    /// The job's tasks on this node, and some that have ended.
    [[nodiscard]] std::vector<TaskRecord> tasks() const;
    void add(const TaskRecord& task) const;

   private:
    const LocalRecords* records_;
    File file_;
    FileLock lock_;
  };

 private:
  /// The text of a file that `discover` makes once for each job.
  [[nodiscard]] std::string kept(const std::string& name, const std::function<std::string()>& discover) const;

  std::string node_;
  std::string folder_;
  /// What the text of the machine's files starts with, and what each task's line does.
  std::string job_key_;
  std::string key_;
};

}  // namespace steplace
