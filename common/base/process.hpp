#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace steplace {

/// A process on some host. `started` (clock ticks since boot; 0 if unknown) tells a reused pid apart.
struct Process {
  std::string host;
  int pid = 0;
  std::int64_t started = 0;

  [[nodiscard]] bool is(const Process& other) const;
  bool operator==(const Process&) const = default;
};

enum class Life { running, stopped, gone };

/// This host's name without its domain, as Slurm records an srun's host.
std::string this_host();
Process local_process(int pid);
Process this_process();

/// For a process of this host.
Life life_of(const Process& process);
std::optional<int> parent_pid(int pid);
bool is_own_process(int pid);

/// The words of /proc/PID/`list`, which is "cmdline" or "environ".
std::vector<std::string> process_words(int pid, const std::string& list);

/// `words` as exec takes them. The pointers last as long as `words` does.
std::vector<char*> exec_list(std::vector<std::string>& words);

}  // namespace steplace
