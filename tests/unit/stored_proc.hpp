#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "common/binding/survey.hpp"
#include "tests/unit/support.hpp"

namespace steplace {

struct StoredThread {
  std::string cpus;
  int ticks = 0;
  char state = 'S';
};

/// A /proc on disk, with the kernel's own file formats.
class StoredProc {
 public:
  /// Returns the new pid. `variables` are "NAME=value" with spaces between them.
  int add(int parent, const std::string& name, const std::string& variables,
          const std::vector<StoredThread>& threads = {{"0-255"}}, const std::string& title = "") {
    const int pid = next_;
    const std::string folder = formatted("{}/{}", folder_.path(), pid);
    int ticks = 0;
    for (const StoredThread& thread : threads) {
      describe(formatted("{}/task/{}", folder, next_), next_, parent, name, thread, threads.size());
      ticks += thread.ticks;
      ++next_;
    }
    describe(folder, pid, parent, name, {threads[0].cpus, ticks, threads[0].state}, threads.size());
    std::ofstream(folder + "/cmdline") << (title.empty() ? name : title) << '\0';
    std::ofstream environment(folder + "/environ");
    for (const auto& variable : split(variables, " ")) environment << variable << '\0';
    return pid;
  }

  /// `id` is like "42.0" or "42.batch".
  int add_step(const std::string& id) {
    return add(1, "slurmstepd", "", {{"0-255"}}, "slurmstepd: [" + id + "]");
  }

  [[nodiscard]] std::vector<Rank> ranks() const {
    const ProcFiles proc(folder_.path());
    return find_ranks(proc, proc.own_processes(), "n1");
  }

 private:
  static void describe(const std::string& folder, int id, int parent, const std::string& name,
                       const StoredThread& thread, std::size_t threads) {
    std::filesystem::create_directories(folder);
    std::ofstream(folder + "/stat") << formatted(
        "{0} ({1}) {2} {3} {0} {0} 0 -1 4194304 91 0 0 0 {4} 0 0 0 20 0 {5} 0 {0} 2990080 222 "
        "18446744073709551615 94 95 140 0 0 0 0 0 0 0 0 0 17 7 0 0 0 0 0 94 94 94 140 140 140 140 0\n",
        id, name.substr(0, 15), thread.state, parent, thread.ticks, threads);
    std::ofstream(folder + "/status") << formatted(
        "Name:\t{}\nPid:\t{}\nCpus_allowed:\tff\nCpus_allowed_list:\t{}\nMems_allowed:\t3\nMems_allowed_list:"
        "\t0-1\n",
        name, id, thread.cpus);
  }

  ScratchFolder folder_;
  int next_ = 100;
};

}  // namespace steplace
