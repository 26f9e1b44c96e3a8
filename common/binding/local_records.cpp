#include "common/binding/local_records.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/error.hpp"
#include "common/base/own_folder.hpp"
#include "common/base/process.hpp"
#include "common/base/text.hpp"
#include "common/slurm/site.hpp"

namespace steplace {
namespace {

/// The lines of tasks that have ended are dropped each time that the file grows past a multiple of this.
constexpr std::int64_t kTidyingSize = 16384;

std::optional<TaskRecord> task_in(std::string_view line) {
  return parse_task_line(line.substr(std::min(line.find('{'), line.size())));
}

}  // namespace

bool is_alive(const TaskRecord& task) {
  return life_of({"", task.pid, task.started}) != Life::gone;
}

LocalRecords::LocalRecords(std::uint32_t job, const std::string& node, const std::string& run)
    : node_(node),
      folder_(own_folder(formatted("/dev/shm/steplace-{}", geteuid()), true)),
      job_key_(formatted("{} {} ", job, node)),
      key_(formatted("{}{} ", job_key_, run)) {}

std::string LocalRecords::kept(const std::string& name, const std::function<std::string()>& discover) const {
  const std::string path = formatted("{}/{}", folder_, name);
  std::string text = read_file(path).value_or("");
  if (text.starts_with(job_key_)) return text.substr(job_key_.size());
  text = discover();
  try {
    replace_file(path, job_key_ + text);
  } catch (const Error&) {
    return text;  // The next task reads the machine again.
  }
  return text;
}

Topology LocalRecords::topology() const {
  const auto topology = parse_topology(kept("topology", [] { return topology_line(discover_topology()); }));
  return topology ? *topology : discover_topology();
}

Devices LocalRecords::devices() const {
  const auto discover = [&] { return discover_devices(site::gpu_files(node_), site::constrains_devices()); };
  const auto devices = parse_devices(kept("devices", [&] { return devices_line(discover()); }));
  return devices ? *devices : discover();
}

LocalRecords::Turn::Turn(const LocalRecords& records)
    : records_(&records),
      file_(File::open(records.folder_ + "/tasks", O_RDWR | O_APPEND | O_CREAT)),
      lock_(file_) {}

std::vector<TaskRecord> LocalRecords::Turn::tasks() const {
  const std::string text = file_.read_at(0, file_.size());
  std::vector<TaskRecord> tasks;
  for (const auto line : whole_lines(text)) {
    if (auto task = line.starts_with(records_->key_) ? task_in(line) : std::nullopt)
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
      const auto other = task_in(line);
      const bool is_of_step = other && other->step == task.step && line.starts_with(records_->key_);
      if (is_of_step || (other && is_alive(*other))) lines.append(line).append("\n");
    }
    if (ftruncate(file_.descriptor(), 0) != 0) fail("cannot write {}: {}", file_.path(), errno_text());
  }
  file_.write(lines);
}

}  // namespace steplace
