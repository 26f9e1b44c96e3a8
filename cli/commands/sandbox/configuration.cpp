#include "cli/commands/sandbox/configuration.hpp"

#include <pwd.h>
#include <sched.h>
#include <unistd.h>

#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/slurm/site.hpp"

namespace steplace {
namespace {

constexpr int kFirstNodePort = 17001;
constexpr int kMostCpus = 4096;

struct Size {
  int sockets = 1;
  int cores = 1;
  int threads = 1;

  [[nodiscard]] std::int64_t cpus() const { return std::int64_t{sockets} * cores * threads; }
};

std::vector<Size> parse_sizes(const std::string& text) {
  std::vector<Size> sizes;
  for (const auto& item : split(text, ",")) {
    std::vector<int> numbers;
    for (const auto& part : split(item, ":")) {
      numbers.push_back(std::clamp(parse_int(part).value_or(0), 0, kMostCpus + 1));
    }
    if (numbers.size() == 1) numbers = {1, numbers[0], 1};
    sizes.push_back(numbers.size() == 3 ? Size{numbers[0], numbers[1], numbers[2]} : Size{0, 0, 0});
  }
  if (sizes.empty() ||
      any_of(sizes, [](const Size& size) { return size.cpus() < 1 || size.cpus() > kMostCpus; })) {
    fail("--cpus {}: write sizes like 2,8,4 or 2:4:2, of 1 to {} CPUs", text, kMostCpus);
  }
  return sizes;
}

struct GpuKind {
  /// Empty, or with a colon before it.
  std::string type;
  int count = 0;
};

std::vector<GpuKind> parse_gpus(const std::string& text) {
  constexpr int kMostGpus = 64;
  std::vector<GpuKind> kinds;
  for (const auto& item : split(lower(text), ", ")) {
    const auto parts = split(item, ":");
    const int count = parts.empty() ? -1 : parse_int(parts.back()).value_or(-1);
    if (count < 0 || count > kMostGpus || parts.size() > 2 ||
        item.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_:") != std::string::npos) {
      fail("--gpus {}: write counts like 4 or a100:2,v100:2, of 0 to {}", text, kMostGpus);
    }
    if (count > 0) kinds.push_back({parts.size() > 1 ? ":" + parts[0] : "", count});
  }
  return kinds;
}

/// Slurm fails a step that it cannot bind, so nodes that claim CPUs which we may not use bind nothing.
bool can_bind(const std::vector<Size>& sizes) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return false;
  return CPU_COUNT(&allowed) == sysconf(_SC_NPROCESSORS_ONLN) &&
         all_of(sizes, [&](const Size& size) { return size.cpus() <= CPU_COUNT(&allowed); });
}

const passwd& this_user() {
  const passwd* user = getpwuid(geteuid());
  if (user == nullptr) {
    fail("user {} is not in the password database, and Slurm needs a user name", geteuid());
  }
  return *user;
}

std::string key_of(const std::string& line) {
  return lower(trim(line.substr(0, line.find('='))));
}

std::vector<std::string> default_lines(const SandboxOptions& options, const Configuration& configuration,
                                       bool binds) {
  const std::string user = this_user().pw_name;
  std::vector<std::string> lines{
      "ClusterName=sandbox",
      formatted("SlurmctldHost={}(127.0.0.1)", configuration.nodes[0].host_name),
      formatted("SlurmctldPort={}", kControllerPort),
      "SlurmUser=" + user,
      "SlurmdUser=" + user,
      "StateSaveLocation=" + sandbox_path("slurmctld"),
      "SlurmctldLogFile=" + sandbox_path("log/slurmctld.log"),
      "SlurmctldPidFile=" + sandbox_path("slurmctld.pid"),
      "SlurmdLogFile=" + sandbox_path("log/%n.log"),
      "SlurmdPidFile=" + sandbox_path("%n.pid"),
      "SlurmdSpoolDir=" + sandbox_path("spool/%n"),
      "PlugStackConfig=" + sandbox_path("plugstack.conf"),
      "ProctrackType=proctrack/linuxproc",
      binds ? "TaskPlugin=task/affinity" : "TaskPlugin=task/none",
      "SelectType=select/cons_tres",
      "SelectTypeParameters=CR_Core",
      "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1",
      "SlurmdParameters=config_overrides",
      "MpiDefault=none",
      "TmpFS=/dev/shm",
      "MailProg=/bin/true",
      "ReturnToService=2",
  };
  if (!parse_gpus(options.gpus).empty()) lines.emplace_back("GresTypes=gpu");
  // Slurm complains, in every command, of a key that is given twice.
  std::erase_if(lines, [&](const std::string& line) {
    return any_of(options.conf_lines, [&](const std::string& own) { return key_of(own) == key_of(line); });
  });
  return lines;
}

std::string slurm_conf(const SandboxOptions& options, const Configuration& configuration) {
  const auto sizes = parse_sizes(options.sizes);
  auto lines = default_lines(options, configuration, can_bind(sizes));
  std::string gres;
  for (const auto& [type, count] : parse_gpus(options.gpus))
    gres += formatted("{}gpu{}:{}", gres.empty() ? " Gres=" : ",", type, count);
  for (int at = 0; at < options.nodes; ++at) {
    const SandboxNode& node = configuration.nodes[at];
    const Size& size = sizes[at % sizes.size()];
    lines.push_back(
        formatted("NodeName={} NodeHostname={} NodeAddr=127.0.0.1 Port={} Sockets={} CoresPerSocket={} "
                  "ThreadsPerCore={} RealMemory={}{}",
                  node.name, node.host_name, kFirstNodePort + at, size.sockets, size.cores, size.threads,
                  options.memory_mb, gres));
  }
  lines.emplace_back("PartitionName=main Nodes=ALL Default=YES State=UP");
  lines.insert(lines.end(), options.conf_lines.begin(), options.conf_lines.end());
  return join(lines, "\n") + "\n";
}

std::string plugstack_conf(const SandboxOptions& options) {
  if (options.no_plugin) return "";
  return formatted("optional {} state_dir={} {}\n", sandbox_path("steplace.so"), sandbox_path("ledgers"),
                   join(options.plugin_arguments, " "));
}

}  // namespace

std::string sandbox_path(const std::string& name) {
  return name.empty() ? "/run/steplace" : "/run/steplace/" + name;
}

Configuration configure(const SandboxOptions& options, const std::string& plugin) {
  if (lower(options.host_prefix).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") !=
      std::string::npos) {
    fail("--host-prefix {}: a host name has only letters, digits and '-'", options.host_prefix);
  }
  Configuration configuration;
  std::string hosts = "127.0.0.1 localhost\n";
  for (int number = 1; number <= options.nodes; ++number) {
    const std::string name = formatted("n{}", number);
    configuration.nodes.push_back({name, options.host_prefix + name});
    hosts += formatted("127.0.0.1 {0}{1}.sandbox.test {0}{1} {1}\n", options.host_prefix, name);
  }
  auto& files = configuration.files;
  int gpus = 0;
  for (const auto& [type, count] : parse_gpus(options.gpus)) {
    for (int at = 0; at < count; ++at) {
      const std::string device = formatted("gpu{}", gpus++);
      files[configuration.devices.emplace_back(device)] = "";
      files["gres.conf"] += formatted("Name=gpu{} File={}\n", type.empty() ? "" : " Type=" + type.substr(1),
                                      sandbox_path(device));
    }
  }
  // A directory service is out of reach from inside, so the user goes into the files.
  const passwd& user = this_user();
  files["passwd"] = formatted("{}:x:{}:{}::{}:{}\n{}", user.pw_name, user.pw_uid, user.pw_gid, user.pw_dir,
                              user.pw_shell, read_file("/etc/passwd").value_or(""));
  files["hosts"] = hosts;
  files["slurm.conf"] = slurm_conf(options, configuration);
  files["plugstack.conf"] = plugstack_conf(options);
  // For those who add topology/tree.
  files["topology.conf"] = formatted("SwitchName=all Nodes=n[1-{}]\n", options.nodes);
  // Slurm splits the plugstack line at spaces, which the plugin's own path may have.
  configuration.links["steplace.so"] = plugin;
  // Before 24.05 cgroups cannot be switched off, but v1 is not touched unless a plugin uses it.
  files["cgroup.conf"] =
      site::slurm_series() < "24.05" ? "CgroupPlugin=cgroup/v1\n" : "CgroupPlugin=disabled\n";
  // For those who add task/cgroup.
  files["cgroup.conf"] += "ConstrainCores=yes\n";
  return configuration;
}

}  // namespace steplace
