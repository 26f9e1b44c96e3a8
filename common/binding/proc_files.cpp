#include "common/binding/proc_files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/file.hpp"
#include "common/base/format.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

std::string status_field(std::string_view status, std::string_view key) {
  const auto start = status.find(key);
  if (start == std::string_view::npos) return "";
  status.remove_prefix(start + key.size());
  return std::string(trim(status.substr(0, status.find('\n'))));
}

std::string link_at(const std::string& path) {
  std::string target(64, '\0');
  target.resize(std::max<ssize_t>(readlink(path.c_str(), target.data(), target.size()), 0));
  return target;
}

}  // namespace

std::optional<std::string> Variables::text(std::string_view name) const {
  const std::string key = '\0' + std::string(name) + '=';
  const auto start = block_.find(key);
  if (start == std::string::npos) return std::nullopt;
  return std::string(block_.c_str() + start + key.size());
}

std::optional<int> Variables::number(std::string_view name) const {
  return parse_int(text(name).value_or(""));
}

std::string ProcFiles::read(int pid, std::string_view file) const {
  return read_file(formatted("{}/{}/{}", root_, pid, file)).value_or("");
}

ProcessTable ProcFiles::own_processes() const {
  ProcessTable table;
  const uid_t user = geteuid();
  for (const auto& name : list_folder(root_)) {
    struct stat status{};
    int pid = parse_int(name).value_or(0);
    if (pid <= 0 || stat((root_ + "/" + name).c_str(), &status) != 0 || status.st_uid != user) continue;
    while (pid > 0 && !table.contains(pid)) {
      const auto found = entry(pid);
      if (!found) break;
      table[pid] = *found;
      pid = found->parent;
    }
  }
  return table;
}

std::optional<ProcessEntry> ProcFiles::entry(int pid) const {
  return parse_stat(pid, read(pid, "stat"));
}

std::vector<Thread> ProcFiles::threads(const ProcessEntry& process) const {
  std::vector<int> ids{process.pid};
  if (process.threads > 1) {
    for (const auto& name : list_folder(formatted("{}/{}/task", root_, process.pid))) {
      if (const auto id = parse_int(name); id && id != process.pid) ids.push_back(*id);
    }
    std::sort(ids.begin() + 1, ids.end());
  }
  std::vector<Thread> threads;
  for (const int id : ids) {
    const auto thread =
        ids.size() == 1 ? process : parse_stat(id, read(process.pid, formatted("task/{}/stat", id)));
    const auto cpus =
        status_field(read(process.pid, formatted("task/{}/status", id)), "\nCpus_allowed_list:");
    if (!thread || thread->state == 'Z' || cpus.empty()) continue;
    threads.push_back(
        {id, process.pid, thread->name, cpus, thread->last_cpu, thread->ticks, thread->state == 'R'});
  }
  return threads;
}

bool ProcFiles::is_runnable(const Thread& thread) const {
  const auto now = parse_stat(thread.id, read(thread.process, formatted("task/{}/stat", thread.id)));
  return now && now->state == 'R';
}

std::string ProcFiles::cpus_allowed(int pid) const {
  return status_field(read(pid, "status"), "\nCpus_allowed_list:");
}

std::string ProcFiles::mems_allowed(int pid) const {
  return status_field(read(pid, "status"), "\nMems_allowed_list:");
}

Variables ProcFiles::variables(int pid) const {
  return Variables(read(pid, "environ"));
}

std::vector<std::string> ProcFiles::open_files(int pid) const {
  const std::string folder = formatted("{}/{}/fd/", root_, pid);
  auto files = list_folder(folder);
  for (auto& file : files) file = link_at(file.insert(0, folder));
  return files;
}

std::string ProcFiles::title(int pid) const {
  std::string words = read(pid, "cmdline");
  std::replace(words.begin(), words.end(), '\0', ' ');
  return words;
}

bool ProcFiles::is_on_other_node(int pid) const {
  const std::string theirs = link_at(formatted("{}/{}/ns/uts", root_, pid));
  if (theirs.empty() || theirs == link_at(root_ + "/self/ns/uts")) return false;
  // Where there is one slurmd, it is only in a container.
  if (!has_several_nodes_) {
    const auto names = list_folder(root_);
    has_several_nodes_ = std::count_if(names.begin(), names.end(), [&](const std::string& name) {
                           return read(parse_int(name).value_or(0), "comm") == "slurmd\n";
                         }) > 1;
  }
  return *has_several_nodes_;
}

}  // namespace steplace
