#include "common/binding/records.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/flat.hpp"
#include "common/base/nfs_cache.hpp"
#include "common/base/process.hpp"
#include "common/base/text.hpp"
#include "common/binding/proc_files.hpp"
#include "common/binding/schema.hpp"
#include "common/ledger/layout.hpp"

namespace steplace {

// clang-format off
template <> inline constexpr auto kSchema<TaskRecord> = std::tuple{
    Field{"step", &TaskRecord::step},
    Field{"rank", &TaskRecord::rank},
    Field{"pid", &TaskRecord::pid},
    Field{"started", &TaskRecord::started},
    Field{"cpus_allowed", &TaskRecord::cpus_allowed},
    Field{"mems_allowed", &TaskRecord::mems_allowed},
    Field{"set_apart", &TaskRecord::set_apart},
    Field{"no_rank", &TaskRecord::no_rank},
    Field{"job_cores", &TaskRecord::job_cores},
    Field{"gpus", &TaskRecord::gpus},
    Field{"step_gpus", &TaskRecord::step_gpus},
    Field{"has_chosen_gpus", &TaskRecord::has_chosen_gpus}};

template <> inline constexpr auto kSchema<Sighting> = std::tuple{
    Field{"step", &Sighting::step},
    Field{"rank", &Sighting::rank},
    Field{"pid", &Sighting::pid},
    Field{"program", &Sighting::program},
    Field{"root", &Sighting::root},
    Field{"task", &Sighting::task},
    Field{"launcher", &Sighting::launcher},
    Field{"time", &Sighting::time},
    Field{"cpus_allowed", &Sighting::cpus_allowed},
    Field{"mems_allowed", &Sighting::mems_allowed},
    Field{"escaped_to", &Sighting::escaped_to},
    Field{"job_cores", &Sighting::job_cores},
    Field{"is_by_hydra", &Sighting::is_by_hydra},
    Field{"thread_binder", &Sighting::thread_binder},
    Field{"gpus", &Sighting::gpus},
    Field{"gpus_at_launch", &Sighting::gpus_at_launch},
    Field{"may_share_gpus", &Sighting::may_share_gpus},
    Field{"crowded_threads", &Sighting::crowded_threads},
    Field{"crowded_cpus", &Sighting::crowded_cpus}};
// clang-format on

namespace {

template <typename Record>
std::optional<Record> parse(const std::string& text) try {
  if (text.empty()) return std::nullopt;
  Record record;
  from_record(Json::parse(text), record);
  return record;
} catch (const std::exception&) {
  return std::nullopt;
}

}  // namespace

std::string task_line(const TaskRecord& task) {
  return json_text(to_record(task)) + "\n";
}

std::string topology_line(const Topology& topology) {
  return json_text(to_record(topology)) + "\n";
}

std::optional<TaskRecord> parse_task_line(std::string_view line) {
  auto task = FlatReader<TaskRecord>::read(line);
  return task && task->pid > 0 ? task : std::nullopt;
}

NodeRecords::NodeRecords(const std::string& ledger_folder, const std::string& node)
    : tasks_path_(formatted("{}/{}.jsonl", nodes_folder(ledger_folder), node)),
      sightings_path_(formatted("{}/{}.followed.jsonl", nodes_folder(ledger_folder), node)),
      topology_path_(formatted("{}/{}.topology.json", nodes_folder(ledger_folder), node)),
      devices_path_(formatted("{}/{}.devices.json", nodes_folder(ledger_folder), node)) {}

void NodeRecords::refresh_all(const std::string& ledger_folder) {
  refresh_way_to(nodes_folder(ledger_folder) + "/");
}

std::vector<TaskRecord> NodeRecords::tasks() const {
  const std::string text = read_file(tasks_path_).value_or("");
  std::vector<TaskRecord> records;
  const auto lines = whole_lines(text);
  records.reserve(lines.size());
  for (const auto line : lines) {
    if (auto record = parse_task_line(line)) records.push_back(std::move(*record));
  }
  return records;
}

void NodeRecords::add(const std::vector<Sighting>& sightings) const {
  std::string lines;
  for (const Sighting& sighting : sightings) lines += json_text(to_record(sighting)) + "\n";
  File::open(sightings_path_, O_WRONLY | O_APPEND | O_CREAT).write(lines);
}

std::vector<Sighting> NodeRecords::sightings() const {
  const std::string text = read_file(sightings_path_).value_or("");
  std::vector<Sighting> sightings;
  for (const auto line : whole_lines(text)) {
    if (auto sighting = FlatReader<Sighting>::read(line); sighting && sighting->root > 0) {
      sightings.push_back(std::move(*sighting));
    }
  }
  return sightings;
}

bool NodeRecords::has_topology() const {
  return access(topology_path_.c_str(), F_OK) == 0;
}

std::string NodeRecords::topology_text() const {
  return read_file(topology_path_).value_or("");
}

std::optional<Topology> parse_topology(const std::string& text) {
  return parse<Topology>(text);
}

std::string devices_line(const Devices& devices) {
  return json_text(to_record(devices)) + "\n";
}

std::optional<Devices> parse_devices(const std::string& text) {
  return parse<Devices>(text);
}

Devices NodeRecords::devices() const {
  return parse_devices(read_file(devices_path_).value_or("")).value_or(Devices{});
}

void NodeRecords::keep(const Devices& devices) const {
  replace_file(devices_path_, devices_line(devices));
}

void NodeRecords::keep(const Topology& topology) const {
  replace_file(topology_path_, topology_line(topology));
}

TaskRecord record_of_this_process() {
  TaskRecord record;
  const Process self = this_process();
  record.pid = self.pid;
  record.started = self.started;
  record.cpus_allowed = ProcFiles().cpus_allowed(self.pid);
  record.mems_allowed = ProcFiles().mems_allowed(self.pid);
  return record;
}

}  // namespace steplace
