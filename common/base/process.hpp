#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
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

struct ProcessEntry {
  int pid = 0;
  int parent = 0;
  /// As the kernel keeps it: 15 bytes at most.
  std::string name;
  char state = 0;
  std::int64_t ticks = 0;
  std::int64_t started = 0;
  int threads = 0;
  int last_cpu = 0;
  /// Whether `pid` is that of a thread other than a main one.
  bool is_thread = false;
};

/// From the text of /proc/PID/stat. Nothing for a zombie.
std::optional<ProcessEntry> parse_stat(int pid, std::string_view line);
/// For a process of this host.
std::optional<ProcessEntry> status_of(int pid);

enum class Life { running, stopped, gone };

/// This host's name without its domain, as Slurm records an srun's host.
std::string this_host();
Process local_process(int pid);
Process this_process();

Life life_of(const Process& process);
/// Running, or waiting only for a CPU.
bool is_runnable(int pid);
std::optional<int> parent_pid(int pid);
bool is_own_process(int pid);

/// The words of /proc/PID/`list`, which is "cmdline" or "environ".
std::vector<std::string> process_words(int pid, const std::string& list);

/// Takes each variable whose name starts with one of `prefixes` out of this process's environment.
void unset_variables(std::initializer_list<std::string_view> prefixes,
                     std::initializer_list<std::string_view> kept = {});

/// For a helper program that outlives its starter's needs, and must keep none of that one's files open.
void close_descriptors_above(int last_kept);
/// scancel --signal and sbatch --signal reach every process of a step.
void ignore_signals();

/// `words` as exec takes them. The pointers last as long as `words` does.
std::vector<char*> exec_list(std::vector<std::string>& words);

}  // namespace steplace
