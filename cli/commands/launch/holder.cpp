#include "cli/commands/launch/holder.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "cli/output/printing.hpp"
#include "common/base/file.hpp"
#include "common/base/format.hpp"
#include "common/base/process.hpp"
#include "common/base/text.hpp"
#include "common/binding/gpu_variables.hpp"
#include "common/core/markers.hpp"

namespace steplace {
namespace {

constexpr const char* kGreeting = "steplace-holds";

Words srun_command(const Words& command, const Words& options) {
  Words words{"srun", "--job-name=" + base_name(command.at(0))};
  words.insert(words.end(), options.begin(), options.end());
  // The warnings of --signal are for the command.
  const std::string script = formatted(
      "trap '' USR1 USR2; echo {} $SLURM_JOB_ID.$SLURM_STEP_ID $SLURM_NTASKS $SLURM_PROCID $SLURMD_NODENAME "
      "${{SLURM_STEP_GPUS:-none}} ${}; read status; exit ${{status:-1}}",
      kGreeting, kFollowMarker);
  words.insert(words.end(),
               {"--track-steps", "--mpi=none", "--input=all", "--output=all", "/bin/sh", "-c", script});
  // --after-step=ok: tells a retry from other work by the step's command.
  words.push_back(formatted("{:x}", std::hash<std::string>()(shell_line(command))));
  return words;
}

void prepare_srun() {
  setenv(kHolderMarker, formatted("{}:{}", this_host(), getppid()).c_str(), 1);
  // Ctrl-C is for the command.
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGTERM);
}

}  // namespace

Holder::Holder(const Words& command, const Words& srun_options)
    : srun_(srun_command(command, srun_options), prepare_srun) {}

bool Holder::attend(int other, Micros longest) {
  const bool goes_on = srun_.read(longest, other);
  pass_on_srun_errors(srun_.take_error_lines());
  for (const auto& line : srun_.take_lines()) take(line);
  return goes_on;
}

void Holder::take(const std::string& line) {
  // --label puts a number first.
  const auto words = split(line.substr(std::min(line.find(kGreeting), line.size())), " ");
  if (words.size() < 6) return print_line(line);
  nodes_[parse_int(words[3]).value_or(0)] = words[4];
  gpus_[words[4]].insert_range(parse_indexes(words[5]));
  if (parse_int(words[2]) != static_cast<int>(nodes_.size())) return;
  holding_ = {words[1], {}, words.size() > 6 ? words[6] : "", gpus_};
  for (const auto& [rank, node] : nodes_) append_rank(holding_->map, node);
}

void Holder::signal(int number) const {
  kill(srun_.pid(), number);
}

int Holder::release(int status) {
  srun_.write(formatted("{}\n", status));
  return srun_.finish();
}

void pass_on_srun_errors(const std::vector<std::string>& lines) {
  for (const auto& line : lines) {
    std::fputs((printable(line) + "\n").c_str(), stderr);
    if (line.ends_with("option '--track-steps'") || line.ends_with("option '--show-map'")) {
      std::fputs("steplace: this cluster's srun does not load the plugin; run: eval \"$(steplace enable)\"\n",
                 stderr);
    }
  }
}

}  // namespace steplace
