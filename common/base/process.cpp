#include "common/base/process.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/base/file.hpp"
#include "common/base/format.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

struct Status {
  char state;
  int parent;
  std::int64_t started;
};

std::optional<Status> status_of(int pid) {
  const auto line = read_file(formatted("/proc/{}/stat", pid));
  if (!line) return std::nullopt;
  // The program's name comes in brackets, and may hold spaces and brackets itself.
  const auto fields = split(std::string_view(*line).substr(line->rfind(')') + 1), " ");
  if (fields.size() < 20) return std::nullopt;
  return Status{fields[0][0], std::stoi(fields[1]), std::stoll(fields[19])};
}

}  // namespace

bool Process::is(const Process& other) const {
  return pid == other.pid && host == other.host &&
         (started == other.started || started == 0 || other.started == 0);
}

std::string this_host() {
  utsname system{};
  uname(&system);
  const std::string name = system.nodename;
  return name.substr(0, name.find('.'));
}

Process local_process(int pid) {
  const auto status = status_of(pid);
  return {this_host(), pid, status ? status->started : 0};
}

Process this_process() {
  return local_process(getpid());
}

Life life_of(const Process& process) {
  const auto status = status_of(process.pid);
  if (!status || status->state == 'Z' || status->state == 'X') return Life::gone;
  if (process.started != 0 && process.started != status->started) return Life::gone;
  return status->state == 'T' ? Life::stopped : Life::running;
}

std::optional<int> parent_pid(int pid) {
  const auto status = status_of(pid);
  if (!status || status->parent == 0) return std::nullopt;
  return status->parent;
}

bool is_own_process(int pid) {
  struct stat status {};
  return stat(formatted("/proc/{}", pid).c_str(), &status) == 0 && status.st_uid == geteuid();
}

std::vector<std::string> process_words(int pid, const std::string& list) {
  const std::string text = read_file(formatted("/proc/{}/{}", pid, list)).value_or("");
  std::vector<std::string> words;
  for (std::size_t start = 0; start < text.size(); start += words.back().size() + 1) {
    words.emplace_back(text.c_str() + start);
  }
  return words;
}

std::vector<char*> exec_list(std::vector<std::string>& words) {
  std::vector<char*> list;
  list.reserve(words.size() + 1);
  for (auto& word : words) list.push_back(word.data());
  list.push_back(nullptr);
  return list;
}

}  // namespace steplace
