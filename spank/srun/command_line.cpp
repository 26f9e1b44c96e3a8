#include "spank/srun/command_line.hpp"

#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/core/request/launchers.hpp"
#include "common/host_list/host_list.hpp"
#include "spank/srun/srun_options.hpp"

namespace steplace {

std::string program_name() {
  return command_words().empty() ? "" : base_name(command_words()[0]);
}

void refuse_async() {
  if (!srun::is_set("async")) return;
  fail("cannot follow a step that outlives its srun; drop --async, and end the line with & instead");
}

bool is_mpi_daemon() {
  return srun::is_set("external-launcher") || is_launch_daemon(program_name());
}

void name_nodes_of_mpi_daemons() {
  if (!is_mpi_daemon() || !srun::raw_value("nodelist").empty()) return;
  const std::string known = environment("SLURM_NODELIST").value_or("");
  if (srun::count("ntasks") == length(expand_hosts(known)) && !known.empty()) srun::set("nodelist", known);
}

bool is_persistent_daemon() {
  return starts_persistent_daemons(command_words());
}

std::string command_hash() {
  auto words = command_words();
  for (const char* option : {"chdir", "export", "input", "output"}) words.push_back(srun::raw_value(option));
  return formatted("{:x}", std::hash<std::string>()(shell_line(words)));
}

std::optional<int> immediate_seconds() {
  // To srun, 1 means not to wait at all, and 0 means no limit.
  const int seconds = srun::count("immediate");
  if (seconds == 0) return std::nullopt;
  return seconds == 1 ? 0 : seconds;
}

std::string same_under_salloc(const std::string& node) {
  std::vector<std::string> words{"salloc"};
  if (!node.empty() && !srun::is_set("nodelist")) words.push_back("--nodelist=" + node);
  for (const char* option : {"nodes", "ntasks", "ntasks-per-node", "cpus-per-task", "nodelist", "mem",
                             "mem-per-cpu", "gpus", "gpus-per-node", "gpus-per-task", "constraint",
                             "partition", "account", "qos", "reservation", "time"}) {
    if (const auto value = srun::value(option)) words.push_back(formatted("--{}={}", option, *value));
  }
  auto own = srun_words();
  own.at(0) = "srun";
  words.insert(words.end(), own.begin(), own.end());
  return shell_line(words);
}

void InheritedNodeCount::set_aside() {
  if (!enclosing_job() || !srun::is_set("nodes") || srun::is_typed('N')) return;
  count_ = parse_int(split(srun::text("nodes"), "-").at(0)).value_or(0);
  srun::reset("nodes");
}

void InheritedNodeCount::put_back() const {
  if (count_ == 0 || srun::is_typed('N')) return;
  const int tasks =
      srun::is_set("multi-prog") ? parse_int(srun::raw_value("ntasks")).value_or(0) : srun::count("ntasks");
  // srun has derived a task count from the missing node count, and now has to do that again.
  if (tasks == 0) srun::reset("ntasks");
  srun::set("nodes", std::to_string(tasks > 0 ? std::min(tasks, count_) : count_));
}

}  // namespace steplace
