#include "common/slurm/site.hpp"

#include <map>
#include <string_view>

#include "common/base/file.hpp"
#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/host_list/host_list.hpp"
#include "common/slurm/release.hpp"

namespace steplace::site {

namespace {

using Line = std::map<std::string, std::string>;

/// Of a file beside slurm.conf, with the keys in lower case.
std::vector<Line> lines_of(const std::string& name) {
  std::vector<Line> lines;
  for (const auto& text : split(read_file(parent_of(slurm_conf_path()) + "/" + name).value_or(""), "\n")) {
    Line& line = lines.emplace_back();
    for (const auto& word : split(text.substr(0, text.find('#')), " \t\r")) {
      if (const auto equals = word.find('='); equals != std::string::npos) {
        line[lower(word.substr(0, equals))] = word.substr(equals + 1);
      }
    }
  }
  return lines;
}

}  // namespace

void read_slurm_conf() {
  slurm_init(nullptr);
}

std::string cluster_name() {
  return slurm_conf.cluster_name != nullptr ? slurm_conf.cluster_name : "cluster";
}

std::string slurm_conf_path() {
  return slurm_conf.slurm_conf != nullptr ? slurm_conf.slurm_conf : "";
}

std::string plugstack_path() {
  if (slurm_conf.plugstack != nullptr) return slurm_conf.plugstack;
  return parent_of(slurm_conf_path()) + "/plugstack.conf";
}

std::string plugin_folders() {
  return slurm_conf.plugindir != nullptr ? slurm_conf.plugindir : "";
}

std::string default_mpi() {
  return slurm_conf.mpi_default != nullptr ? slurm_conf.mpi_default : "none";
}

bool tracks_memory() {
  return (slurm_conf.select_type_param & release::kTracksMemory) != 0;
}

bool has_one_task_per_core() {
  return (slurm_conf.select_type_param & release::kOneTaskPerCore) != 0;
}

bool binds_tasks() {
  return slurm_conf.task_plugin != nullptr && std::string_view(slurm_conf.task_plugin).contains("affinity");
}

std::string default_binding() {
  const auto has = [](unsigned unit) { return (slurm_conf.task_plugin_param & unit) != 0; };
  if (has(CPU_BIND_TO_THREADS)) return "threads";
  if (has(CPU_BIND_TO_CORES)) return "cores";
  if (has(CPU_BIND_TO_SOCKETS)) return "sockets";
  return has(CPU_BIND_TO_LDOMS) ? "ldoms" : "";
}

bool constrains_devices() {
  if (slurm_conf.task_plugin == nullptr || !std::string_view(slurm_conf.task_plugin).contains("cgroup"))
    return false;
  return any_of(lines_of("cgroup.conf"),
                [](Line line) { return parse_switch(line["constraindevices"]).value_or(false); });
}

std::vector<std::string> gpu_files(const std::string& node) {
  std::vector<std::string> files;
  for (Line& line : lines_of("gres.conf")) {
    if (lower(line["name"]) != "gpu") continue;
    if (line.contains("nodename") && !contains(expand_hosts(line["nodename"]), node)) continue;
    for (auto& file : expand_hosts(line["file"])) files.push_back(std::move(file));
  }
  return files;
}

std::optional<std::pair<int, int>> srun_ports() {
  const std::uint16_t* range = slurm_conf.srun_port_range;
  if (range == nullptr || range[0] == 0 || range[1] < range[0]) return std::nullopt;
  return std::pair<int, int>(range[0], range[1]);
}

std::string controller_host() {
  return slurm_conf.control_cnt > 0 && slurm_conf.control_addr[0] != nullptr ? slurm_conf.control_addr[0]
                                                                             : "";
}

std::string slurm_series() {
  return series_of(SLURM_VERSION_NUMBER);
}

std::string series_of(unsigned version) {
  return formatted("{}.{:02}", SLURM_VERSION_MAJOR(version), SLURM_VERSION_MINOR(version));
}

}  // namespace steplace::site
