#include "spank/node/local_records.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/error.hpp"
#include "common/base/own_folder.hpp"
#include "common/base/process.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

/// The lines of tasks that have ended are dropped each time that the file grows past a multiple of this.
constexpr std::int64_t kTidyingSize = 16384;

/// Nothing if it has ended, unless it is of `step`.
std::optional<TaskRecord> task_in(std::string_view line, int step) {
  auto task = parse_task_line(line.substr(std::min(line.find('{'), line.size())));
  return task && (task->step == step || life_of({"", task->pid, task->started}) != Life::gone) ? task
                                                                                               : std::nullopt;
}

}  // namespace

LocalRecords::LocalRecords(std::uint32_t job, const std::string& node)
    : folder_(own_folder(formatted("/dev/shm/steplace-{}", geteuid()), true)),
      key_(formatted("{} {} ", job, node)) {}

Topology LocalRecords::topology() const {
  const std::string path = folder_ + "/topology";
  const std::string text = read_file(path).value_or("");
  if (auto kept = text.starts_with(key_) ? parse_topology(text.substr(key_.size())) : std::nullopt)
    return *kept;
  Topology topology = discover_topology();
  try {
    replace_file(path, key_ + topology_line(topology));
  } catch (const Error&) {
    return topology;  // The next task reads the machine again.
  }
  return topology;
}

LocalRecords::Turn::Turn(const LocalRecords& records)
    : records_(&records),
      file_(File::open(records.folder_ + "/tasks", O_RDWR | O_APPEND | O_CREAT)),
      lock_(file_) {}

std::vector<TaskRecord> LocalRecords::Turn::neighbours(int step) const {
  const std::string text = file_.read_at(0, file_.size());
  std::vector<TaskRecord> tasks;
  for (const auto line : whole_lines(text)) {
    if (auto task = line.starts_with(records_->key_) ? task_in(line, step) : std::nullopt)
      tasks.push_back(std::move(*task));
  }
  return tasks;
}

void LocalRecords::Turn::add(const TaskRecord& task) const {
  std::string lines = records_->key_ + task_line(task);
  const std::int64_t size = file_.size();
  if (size / kTidyingSize != (size + std::ssize(lines)) / kTidyingSize) {
    const std::string text = file_.read_at(0, size);
    for (const auto line : whole_lines(text)) {
      if (task_in(line, line.starts_with(records_->key_) ? task.step : -1)) lines.append(line).append("\n");
    }
    if (ftruncate(file_.descriptor(), 0) != 0) fail("cannot write {}: {}", file_.path(), errno_text());
  }
  file_.write(lines);
}

}  // namespace steplace
