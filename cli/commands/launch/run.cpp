#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.hpp"
#include "cli/commands/launch/holder.hpp"
#include "cli/commands/launch/launcher_settings.hpp"
#include "cli/process/children.hpp"
#include "common/base/error.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

/// How long a command has to end once its nodes are gone.
constexpr Micros kGraceTime = 10 * kSecond;

struct RunOptions {
  Words srun_options;
  Words command;
};

/// Takes the signals that are passed on, and SIGCHLD, through a descriptor.
class Signals {
 public:
  Signals() {
    sigset_t taken;
    sigemptyset(&taken);
    for (const int signal : kPassedOn) sigaddset(&taken, signal);
    sigaddset(&taken, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &taken, nullptr);
    descriptor_ = Descriptor(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK));
  }

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  [[nodiscard]] std::optional<signalfd_siginfo> next() const {
    for (signalfd_siginfo signal{}; read(descriptor(), &signal, sizeof signal) == sizeof signal;) {
      if (signal.ssi_signo != SIGCHLD) return signal;
    }
    return std::nullopt;
  }

 private:
  Descriptor descriptor_;
};

/// Nothing while it runs.
std::optional<int> status_of(pid_t child) {
  int status = 0;
  return waitpid(child, &status, WNOHANG) == child ? std::optional(shell_status(status)) : std::nullopt;
}

/// For a command whose step was cancelled or ran out of time.
void end_command(pid_t command) {
  kill(command, SIGTERM);
  for (const Micros limit = now() + kGraceTime; !status_of(command); usleep(10 * kMillisecond)) {
    if (now() > limit) kill(command, SIGKILL);
  }
}

int run_command(const RunOptions& options) {
  if (options.command.empty()) fail("name a command after '--', as in: steplace run -n4 -- mpirun ./app");
  if (!environment("SLURM_JOB_ID")) {
    fail("this shell is in no job; use 'steplace run' under salloc or in a batch script");
  }
  const Signals signals;
  Holder holder(options.command, options.srun_options);
  while (!holder.holding()) {
    if (!holder.attend(signals.descriptor())) return holder.release(1);
    if (const auto signal = signals.next()) {
      holder.signal(SIGTERM);
      holder.release(1);
      return 128 + static_cast<int>(signal->ssi_signo);
    }
  }

  const LauncherSettings settings(*holder.holding());
  const pid_t command = spawn([&] {
    // Without us, nothing holds its nodes.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    return execute(settings.apply(options.command));
  });
  while (holder.attend(signals.descriptor())) {
    while (const auto signal = signals.next()) {
      // The terminal sends Ctrl-C to the command by itself.
      if (signal->ssi_code != SI_KERNEL) kill(command, static_cast<int>(signal->ssi_signo));
    }
    if (const auto status = status_of(command)) {
      holder.release(*status);
      return *status;
    }
  }
  end_command(command);
  return std::max(holder.release(1), 1);
}

Command describe_command() {
  const auto options = std::make_shared<RunOptions>();
  Command command{
      .name = "run",
      .group = Group::run,
      .help = "Hold and order nodes as srun's options would, for a command after -- that launches by itself",
      .examples = {"steplace run --node-exclusive -n8 -- mpirun ./app",
                   "steplace run -N2 -n4 --rank0=n2 -- mpirun ./app",
                   "steplace run --node-exclusive -n1 -- prun ./task"},
      .run = calling(run_command, options)};
  command.other_words = &options->srun_options;
  command.words_after_dashes = &options->command;
  return command;
}

const Registration kRegistration(describe_command);

}  // namespace
}  // namespace steplace
