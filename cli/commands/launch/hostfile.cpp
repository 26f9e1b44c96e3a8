#include "cli/command.hpp"
#include "cli/commands/launch/holder.hpp"
#include "cli/commands/launch/host_formats.hpp"
#include "cli/job/view.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/slurm/ancestry.hpp"

namespace steplace {
namespace {

struct HostfileOptions {
  std::string launcher = "slurm";
  bool json = false;
  /// A step, or srun's options for one that is only planned.
  Words words;
  Words after_dashes;
};

std::string text_for(const std::string& launcher, const NamedMap& map) {
  const std::string name = lower(trim(launcher));
  if (name == "slurm") return rank_lines(map);
  if (name == "openmpi") return "# mpirun --map-by seq --hostfile THIS_FILE\n" + rank_lines(map);
  if (name != "hydra" && name != "mpich" && name != "mvapich") {
    fail("--for {}: unknown launcher; use slurm, openmpi, hydra, mpich or mvapich", launcher);
  }
  return formatted("# {}\n{}",
                   printable(shell_line({"mpirun", "-launcher", "rsh", "-launcher-exec",
                                         launch_folder() + "/srun-rsh", "-f", "THIS_FILE"})),
                   run_lines(map));
}

NamedMap map_of_step(const std::string& step) {
  const Target target = find_step(step);
  const JobView view = view_job(target);
  const auto steps = view.steps(target.step, true);
  const auto newest =
      std::find_if(steps.rbegin(), steps.rend(), [](const Step& some) { return !some.progress.map.empty(); });
  if (newest == steps.rend()) fail("step '{}' has no nodes; 'steplace why {}' says why", target.step, step);
  return with_names(newest->progress.map, view.state.allocation);
}

NamedMap planned_map(const Words& srun_options) {
  if (!environment("SLURM_JOB_ID") &&
      !any_of(srun_options, [](const std::string& word) { return word.starts_with("--jobid"); })) {
    fail("this shell is in no job; plan a map under salloc or in a batch script, or name a step");
  }
  Words words{"srun"};
  words.insert(words.end(), srun_options.begin(), srun_options.end());
  words.insert(words.end(), {"--show-map", "--test-only", "true"});
  PipedProgram srun(words);
  const int status = srun.finish();
  pass_on_srun_errors(srun.take_error_lines());
  // "n3: ranks 0-1,4"
  std::map<int, std::string> nodes;
  for (const auto& line : srun.take_lines()) {
    const auto parts = split(line, ": ");
    for (const auto& range : parts.size() == 3 ? split(parts[2], ",") : Words{}) {
      const auto ends = split(range, "-");
      for (int rank = parse_int(ends.front()).value_or(0); rank <= parse_int(ends.back()); ++rank) {
        nodes[rank] = parts[0];
      }
    }
  }
  if (status != 0 || nodes.empty()) {
    fail("srun has no map for these options; mend what it says, or name a step");
  }
  NamedMap map;
  for (const auto& [rank, node] : nodes) append_rank(map, node);
  return map;
}

int run_hostfile(const HostfileOptions& options) {
  // A mistyped launcher fails before anything is asked of Slurm.
  text_for(options.launcher, {});
  Words words = options.words;
  words.insert(words.end(), options.after_dashes.begin(), options.after_dashes.end());
  if (const auto own_step = environment(kStepMarker); own_step && words.empty()) words = {*own_step};
  const bool names_step = !words.empty() && !words[0].starts_with('-');
  if (names_step && words.size() > 1) fail("give a step or srun's options, not both");
  const NamedMap map = names_step ? map_of_step(words[0]) : planned_map(words);
  if (options.json) {
    Json document = new_document();
    document["ranks"] = rank_hosts(map);
    print_json(document);
  } else {
    print_text(text_for(options.launcher, map));
  }
  return 0;
}

Command describe_command() {
  const auto options = std::make_shared<HostfileOptions>();
  Command command{
      .name = "hostfile",
      .group = Group::run,
      .help = "Write a step's map, or the one that srun's options would give, as a launcher's host file",
      .examples = {"steplace hostfile --for openmpi sim", "steplace hostfile --for hydra 4711.2",
                   "steplace hostfile --for slurm -n8 --placement=pack --rank0=n3"},
      .parameters = {{"--for", &options->launcher, "slurm, openmpi, hydra, mpich or mvapich"},
                     json_parameter(options->json)},
      .run = calling(run_hostfile, options)};
  command.other_words = &options->words;
  command.words_after_dashes = &options->after_dashes;
  return command;
}

const Registration kRegistration(describe_command);

}  // namespace
}  // namespace steplace
