#include "spank/srun/restart.hpp"

#include <unistd.h>

#include <cstdlib>

#include "common/base/error.hpp"
#include "common/base/process.hpp"
#include "common/base/random.hpp"
#include "common/base/text.hpp"
#include "spank/spank.hpp"
#include "spank/srun/component.hpp"

namespace steplace {
namespace {

constexpr const char* kRestarted = "STEPLACE_RESTARTED_IN";
constexpr const char* kForced = "STEPLACE_FORCED";
constexpr const char* kToken = "STEPLACE_SRUN_TOKEN";

}  // namespace

Restart::Restart()
    : is_forced_(environment(kForced).has_value()),
      token_(environment(kToken).value_or(formatted("{:x}", random_number()))) {
  if (const auto job = parse_int(environment(kRestarted).value_or(""))) after_ = *job;
  for (const char* name : {kRestarted, kForced, kToken}) unsetenv(name);
  pthread_sigmask(SIG_SETMASK, nullptr, &blocked_signals_);
}

void Restart::remember_terminal() {
  termios modes{};
  if (tcgetattr(STDIN_FILENO, &modes) == 0) terminal_ = modes;
}

void Restart::execute(std::uint32_t job, bool forces) const {
  if (terminal_) tcsetattr(STDIN_FILENO, TCSANOW, &*terminal_);
  auto words = srun_words();
  // The environment as it was at the start: srun has since filled its own with the cancelled step's values.
  auto variables = process_words(getpid(), "environ");
  if (!after_)
    variables.insert(variables.end(),
                     {formatted("{}={}", kRestarted, job), formatted("{}={}", kToken, token_)});
  if (forces) {
    variables.push_back(formatted("{}=1", kForced));
    // To ignore a signal discards one that is pending.
    for (const auto action : {SIG_IGN, SIG_DFL}) std::signal(kCallOffSignal, action);
    pthread_sigmask(SIG_SETMASK, &blocked_signals_, nullptr);
  }
  // Run by this name, the process would be called "exe".
  std::string program(4096, '\0');
  program.resize(std::max<ssize_t>(readlink("/proc/self/exe", program.data(), program.size()), 0));
  execve(program.c_str(), exec_list(words).data(), exec_list(variables).data());
  fail("cannot run srun again: {}; run the step once more", errno_text());
}

void announce_restart(const std::string& step, const std::string& cause) {
  tell(formatted("{} starts over in the queue: {}", step, cause));
}

}  // namespace steplace
