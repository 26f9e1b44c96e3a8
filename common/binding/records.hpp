#pragma once

// A ledger's files for one node: what its tasks were bound to, and its topology. Only that node writes them.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/file.hpp"
#include "common/binding/devices.hpp"
#include "common/binding/hardware.hpp"

namespace steplace {

/// A task, as the kernel saw it just before its program started.
struct TaskRecord {
  int step = 0;
  int rank = 0;
  int pid = 0;
  /// See `Process::started`.
  std::int64_t started = 0;
  std::string cpus_allowed;
  std::string mems_allowed;
  /// Whether we chose its CPUs, to keep it apart from other steps.
  bool set_apart = false;
  /// A launcher, a daemon, or a holder of `steplace run`.
  bool no_rank = false;
  /// Slurm's numbers of the job's cores on the node. Only a step's first task there gives them.
  std::string job_cores;
  /// Slurm's indexes of its GPUs, and of all that its step has on the node.
  std::string gpus;
  std::string step_gpus;
  /// Whether we chose those, for a step that asked for that many.
  bool has_chosen_gpus = false;

  bool operator==(const TaskRecord&) const = default;
};

/// What the follower has seen of a rank: that it is there, has other CPUs or GPUs, has too many busy threads,
/// or is gone.
struct Sighting {
  int step = 0;
  int rank = 0;
  int pid = 0;
  std::string program;
  /// See `Rank`.
  int root = 0;
  int task = 0;
  int launcher = 0;
  Micros time = 0;
  /// Empty once it is gone; `time` is then when it was last seen.
  std::string cpus_allowed;
  std::string mems_allowed;
  /// If not empty, --confine has just brought it back from these CPUs.
  std::string escaped_to;
  std::string job_cores;
  /// See `Rank`.
  bool is_by_hydra = false;
  std::string thread_binder;
  std::string gpus;
  std::string gpus_at_launch;
  bool may_share_gpus = false;
  /// How many of its threads have stayed busy on too few CPUs, and on which.
  int crowded_threads = 0;
  std::string crowded_cpus;

  bool operator==(const Sighting&) const = default;
};

/// With the line's end.
std::string task_line(const TaskRecord& task);
std::string topology_line(const Topology& topology);
/// Nothing if it is not sound.
std::optional<TaskRecord> parse_task_line(std::string_view line);
std::optional<Topology> parse_topology(const std::string& text);
std::string devices_line(const Devices& devices);
std::optional<Devices> parse_devices(const std::string& text);

class NodeRecords {
 public:
  NodeRecords(const std::string& ledger_folder, const std::string& node);

  /// For a reader on another host, whose NFS client may remember that a node had no files yet.
  static void refresh_all(const std::string& ledger_folder);

  [[nodiscard]] const std::string& tasks_path() const { return tasks_path_; }
  /// Lines that are not sound are skipped.
  [[nodiscard]] std::vector<TaskRecord> tasks() const;

  void add(const std::vector<Sighting>& sightings) const;
  [[nodiscard]] std::vector<Sighting> sightings() const;

  [[nodiscard]] bool has_topology() const;
  [[nodiscard]] std::string topology_text() const;
  [[nodiscard]] std::optional<Topology> topology() const { return parse_topology(topology_text()); }
  void keep(const Topology& topology) const;
  [[nodiscard]] Devices devices() const;
  void keep(const Devices& devices) const;

 private:
  std::string tasks_path_;
  std::string sightings_path_;
  std::string topology_path_;
  std::string devices_path_;
};

/// The calling process's pid and masks.
TaskRecord record_of_this_process();

}  // namespace steplace
