#include <dlfcn.h>
#include <unistd.h>

#include <filesystem>

#include "cli/commands/doctor/checks.hpp"
#include "cli/commands/enable/own_configuration.hpp"
#include "cli/job/lookup.hpp"
#include "cli/process/installation.hpp"
#include "cli/process/programs.hpp"
#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/text.hpp"
#include "common/binding/follower_setup.hpp"
#include "common/config/plugstack.hpp"
#include "common/protocol/startup.hpp"
#include "common/slurm/site.hpp"

namespace steplace {
namespace {

std::string rebuild(const std::string& version) {
  return formatted("build steplace against Slurm {}, and install it again", version);
}

Check check_line(const std::vector<PluginLine>& lines) {
  constexpr const char* kCheck = "plugstack";
  if (lines.empty()) {
    return {kCheck, formatted("{} has no line for steplace.so", site::plugstack_path()),
            formatted("add the line 'optional {}' there on all hosts, or an include of the file that has it; "
                      "or, for you alone, run: eval "
                      "\"$(steplace enable)\"",
                      own_plugin())};
  }
  const PluginLine& line = lines[0];
  if (lines.size() > 1) {
    return {kCheck,
            formatted("{}:{} and {}:{} both load steplace.so", line.file, line.number, lines[1].file,
                      lines[1].number),
            "remove one of the lines"};
  }
  if (const std::string fault = parse_settings(line.keys).fault; !fault.empty()) {
    return {kCheck, formatted("{}: {}", line.file, fault),
            "mend the line; 'man steplace-plugstack' has the keys"};
  }
  if (line.keyword != "optional" && line.keyword != "required") {
    return {
        kCheck,
        formatted("{}:{} starts with '{}', which Slurm does not know", line.file, line.number, line.keyword),
        "make it 'optional', in small letters"};
  }
  if (line.keyword == "required") {
    return {kCheck,
            formatted("{} has steplace.so as 'required', so every srun will fail once Slurm is upgraded",
                      line.file),
            "make it 'optional'; the plugin enforces its options all the same"};
  }
  return {kCheck, formatted("{} has an optional line for steplace.so", line.file)};
}

std::string plugin_path(const PluginLine& line) {
  for (const auto& folder : split(line.plugin.starts_with('/') ? "" : site::plugin_folders(), ":")) {
    if (std::string path = formatted("{}/{}", folder, line.plugin); access(path.c_str(), F_OK) == 0) {
      return path;
    }
  }
  return line.plugin;
}

Check check_plugin(const std::string& path, const std::string& version) {
  constexpr const char* kCheck = "plugin";
  if (!path.starts_with('/') || access(path.c_str(), R_OK) != 0) {
    return {kCheck, formatted("cannot read {}", path), "make the line name " + own_plugin()};
  }
  void* plugin = dlopen(path.c_str(), RTLD_LAZY);
  const auto* number =
      static_cast<const unsigned*>(plugin == nullptr ? nullptr : dlsym(plugin, "plugin_version"));
  if (number == nullptr) return {kCheck, formatted("cannot load {}", dlerror()), rebuild(version)};
  const std::string series = site::series_of(*number);
  const std::string finding = formatted("{} is for Slurm {}", path, series);
  if (!version.starts_with(series + ".")) {
    return {kCheck, formatted("{}, but this is Slurm {}", finding, version), rebuild(version)};
  }
  for (const char* name : {kCoordinatorProgram, kFollowerProgram}) {
    const std::string program = std::filesystem::canonical(path).replace_filename(name);
    if (access(program.c_str(), X_OK) == 0) continue;
    return {kCheck, formatted("{} is missing", program),
            "install all of steplace, and link to the plugin rather than copy it"};
  }
  return {kCheck, finding};
}

Check check_srun() {
  constexpr const char* kCheck = "srun";
  const auto [help, errors, succeeded] = capture({"srun", "--help"}, 10 * kSecond);
  if (join(help, " ").contains("--track-steps")) return {kCheck, "it loads the plugin"};
  return {kCheck, "it does not load the plugin" + (errors.empty() ? "" : ": " + errors[0]),
          "mend what has failed above; 'srun -vvvv true' says more"};
}

Check check_enabled(const std::string& conf, const std::string& site_conf) {
  constexpr const char* kCheck = "enable";
  const auto sruns = programs_named("srun");
  if (!sruns.empty() && parent_of(sruns[0]) != wrapper_folder(parent_of(conf))) {
    return {kCheck, formatted("{} comes first on your PATH, so jobs will not load the plugin", sruns[0]),
            "run 'steplace enable' again, after whatever sets the PATH"};
  }
  if (read_file(conf) == own_slurm_conf(parent_of(conf), site_conf)) {
    return {kCheck, formatted("your configuration is up to date with {}", site_conf)};
  }
  return {kCheck, formatted("{} has changed since you enabled steplace", site_conf),
          "run 'steplace enable' again, as you did before"};
}

}  // namespace

std::optional<Settings> check_this_host(Checks& checks) {
  // First, and without libslurm: the library of another series may not get as far as reading slurm.conf.
  const std::string version = slurm_version();
  checks.push_back({"version",
                    formatted("this is Slurm {}, and the command is for {}", version, site::slurm_series()),
                    is_own_series(version) ? "" : rebuild(version)});
  if (!is_own_series(version)) return std::nullopt;

  require_slurm_conf();
  if (const auto site_conf = site_conf_behind(site::slurm_conf_path())) {
    checks.push_back(check_enabled(site::slurm_conf_path(), *site_conf));
  }
  const auto lines = find_plugin_lines(site::plugstack_path());
  checks.push_back(check_line(lines));
  if (lines.empty()) return std::nullopt;
  checks.push_back(check_plugin(plugin_path(lines[0]), version));
  checks.push_back(check_srun());
  Settings settings = parse_settings(lines[0].keys);
  return settings.fault.empty() ? std::optional(settings) : std::nullopt;
}

}  // namespace steplace
