#include "common/base/process.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstdlib>

#include "common/base/file.hpp"
#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"

namespace steplace {

std::optional<ProcessEntry> status_of(int pid) {
  return parse_stat(pid, read_file(formatted("/proc/{}/stat", pid)).value_or(""));
}

std::optional<ProcessEntry> parse_stat(int pid, std::string_view line) {
  // The name comes in brackets, and may hold spaces and brackets itself.
  const auto open = line.find('(');
  const auto close = line.rfind(") ");
  if (open == std::string_view::npos || close == std::string_view::npos) return std::nullopt;
  // By their numbers in proc(5).
  std::array<std::int64_t, 40> field{};
  std::size_t at = close + 3;
  for (std::size_t number = 4; number < field.size() && at < line.size(); ++number) {
    std::from_chars(line.data() + at + 1, line.data() + line.size(), field.at(number));
    at = line.find(' ', at + 1);
  }
  const ProcessEntry entry{.pid = pid,
                           .parent = static_cast<int>(field[4]),
                           .name = std::string(line.substr(open + 1, close - open - 1)),
                           .state = close + 2 < line.size() ? line[close + 2] : 'X',
                           .ticks = field[14] + field[15],
                           .started = field[22],
                           .threads = static_cast<int>(field[20]),
                           .last_cpu = static_cast<int>(field[39]),
                           .is_thread = field[38] == -1};
  // A process whose main thread has left shows as a zombie while the others go on.
  if (entry.state == 'X' || (entry.state == 'Z' && entry.threads <= 1)) return std::nullopt;
  return entry;
}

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
  if (!status || status->state == 'Z') return Life::gone;
  if (process.started != 0 && process.started != status->started) return Life::gone;
  return status->state == 'T' ? Life::stopped : Life::running;
}

bool is_runnable(int pid) {
  const auto status = status_of(pid);
  return status && status->state == 'R';
}

std::optional<int> parent_pid(int pid) {
  const auto status = status_of(pid);
  if (!status || status->parent == 0) return std::nullopt;
  return status->parent;
}

bool is_own_process(int pid) {
  struct stat status{};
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

void unset_variables(std::initializer_list<std::string_view> prefixes,
                     std::initializer_list<std::string_view> kept) {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    names.emplace_back(variable.substr(0, variable.find('=')));
  }
  for (const auto& name : names) {
    const bool matches = any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
    if (matches && !contains(kept, name)) unsetenv(name.c_str());
  }
}

void close_descriptors_above(int last_kept) {
  for (const auto& name : list_folder("/proc/self/fd")) {
    if (const int descriptor = parse_int(name).value_or(0); descriptor > last_kept) close(descriptor);
  }
}

void ignore_signals() {
  for (int signal = 1; signal <= SIGRTMAX; ++signal) {
    if (signal != SIGCHLD) std::signal(signal, SIG_IGN);
  }
}

std::vector<char*> exec_list(std::vector<std::string>& words) {
  std::vector<char*> list;
  list.reserve(words.size() + 1);
  for (auto& word : words) list.push_back(word.data());
  list.push_back(nullptr);
  return list;
}

}  // namespace steplace
