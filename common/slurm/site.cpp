#include "common/slurm/site.hpp"

#include <string_view>

#include "common/base/file.hpp"
#include "common/base/format.hpp"
#include "common/slurm/release.hpp"

namespace steplace::site {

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
