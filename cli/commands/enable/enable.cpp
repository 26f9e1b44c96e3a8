#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "cli/command.hpp"
#include "cli/commands/enable/own_configuration.hpp"
#include "cli/job/lookup.hpp"
#include "cli/output/printing.hpp"
#include "cli/process/installation.hpp"
#include "cli/process/programs.hpp"
#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/text.hpp"
#include "common/config/plugstack.hpp"
#include "common/ledger/layout.hpp"
#include "common/slurm/site.hpp"

namespace steplace {
namespace {

struct EnableOptions {
  Words keys;
  bool off = false;
};

/// Under --export=NONE a batch script may have a PATH that it does not export.
constexpr const char* kUsualPath = STEPLACE_SLURM_PREFIX "/bin:/usr/local/bin:/usr/bin:/bin";

/// Takes an earlier `enable` out of this process's environment.
void undo_enable() {
  auto folders = split(environment("PATH").value_or(kUsualPath), ":");
  std::erase_if(folders, [](const std::string& folder) { return site_conf_behind(folder).has_value(); });
  setenv("PATH", join(folders, ":").c_str(), 1);
  if (const auto site_conf = site_conf_behind(environment("SLURM_CONF").value_or("/"))) {
    setenv("SLURM_CONF", site_conf->c_str(), 1);
  }
}

void print_export(const std::string& name, const std::string& value) {
  print_text(formatted("export {}={};\n", name, shell_line({value})));
}

/// Unless we were given the shell's PATH, only the shell can say what is in it.
void print_path(const std::string& first_folder, bool has_path) {
  const std::string first = first_folder.empty() ? "" : first_folder + ":";
  if (has_path) return print_export("PATH", first + environment("PATH").value_or(""));
  if (!first.empty()) print_text(formatted("export PATH={}\"$PATH\";\n", shell_line({first})));
}

int print_plain_environment(bool has_path) {
  print_path("", has_path);
  if (const auto site_conf = environment("SLURM_CONF")) print_export("SLURM_CONF", *site_conf);
  return 0;
}

void check_installation() {
  if (const std::string version = slurm_version(); !is_own_series(version)) {
    fail("this steplace is for Slurm {}, but this is Slurm {}; build steplace again", site::slurm_series(),
         version);
  }
  if (access(own_plugin().c_str(), R_OK) != 0) {
    fail("cannot read the plugin at {}; install steplace with cmake --install", own_plugin());
  }
}

std::string site_conf() {
  std::string path = std::filesystem::absolute(site::slurm_conf_path());
  if (path.starts_with("/proc/")) {
    fail(
        "this host has no slurm.conf, but fetches it each time; put the line in your batch script, as the "
        "nodes keep a copy");
  }
  return path;
}

int run_enable(const EnableOptions& options) {
  const bool has_path = environment("PATH").has_value();
  undo_enable();
  if (options.off) return print_plain_environment(has_path);
  const std::string keys = join(options.keys, " ");
  const Settings settings = parse_settings(options.keys);
  if (!settings.fault.empty()) fail("--plugin-arg: {}", settings.fault);
  if (keys.find_first_of("#\n") != std::string::npos) {
    fail("--plugin-arg: plugstack.conf cannot hold '#' or a newline");
  }
  require_slurm_conf();
  if (const auto lines = find_plugin_lines(site::plugstack_path()); !lines.empty()) {
    const std::string note =
        formatted("steplace: nothing to enable: {} has the plugin for all users{}", lines[0].file,
                  keys.empty() ? "" : ", and its keys hold in place of yours");
    std::fputs((printable(note) + "\n").c_str(), stderr);
    return print_plain_environment(has_path);
  }
  check_installation();

  std::vector<std::pair<std::string, std::string>> wrappers{{"steplace", own_program()}};
  std::string identity = join({site_conf(), keys, own_program()}, "\n");
  for (const char* name : {"srun", "sbatch", "salloc"}) {
    const auto programs = programs_named(name);
    if (!programs.empty()) identity += wrappers.emplace_back(name, programs[0]).second;
  }
  // A folder for each way to enable, as jobs may still be using another.
  const std::string folder =
      formatted("{}/enabled-{:x}", user_state_dir(settings), std::hash<std::string>()(identity));
  if (folder.find_first_of(" \t\n#:\\") != std::string::npos) {
    fail("Slurm cannot use a folder named like {}; give --plugin-arg state_dir=FOLDER", folder);
  }
  furnish_folder(folder, site_conf(),
                 formatted("include {}\noptional {}/steplace.so {} node_half=no\n",
                           std::filesystem::absolute(site::plugstack_path()).string(), folder, keys));
  for (const auto& [name, program] : wrappers) add_wrapper(folder, name, program);
  print_path(wrapper_folder(folder), has_path);
  print_export("SLURM_CONF", folder + "/slurm.conf");
  return 0;
}

Command describe_command() {
  const auto options = std::make_shared<EnableOptions>();
  return {.name = "enable",
          .group = Group::set_up,
          .help = "Print the shell lines that load the plugin for you alone, with no administrator",
          .examples = {R"line(eval "$(steplace enable)")line",
                       R"line(eval "$(steplace enable --plugin-arg state_dir=/scratch/%u/steplace)")line"},
          .parameters = {{.names = "--plugin-arg",
                          .value = &options->keys,
                          .help = "A key=value for the plugin; may be repeated",
                          .completion = Completion::key},
                         {"--off", &options->off, "Print the lines that undo it"}},
          .run = calling(run_enable, options)};
}

const Registration kRegistration(describe_command);

}  // namespace
}  // namespace steplace
