#include "spank/srun/coordinator_start.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/error.hpp"
#include "common/base/process.hpp"
#include "common/protocol/local_socket.hpp"
#include "spank/installation.hpp"

namespace steplace {
namespace {

/// It gets a session of its own, so that Ctrl-C and Ctrl-Z are for srun alone, and none of srun's output.
void spawn(const Startup& startup, const Descriptor& socket) {
  std::vector<std::string> words{beside_plugin(kCoordinatorProgram), encode(startup)};
  // As it was at the start: srun may be changing its own.
  auto variables = process_words(getpid(), "environ");
  const Descriptor copy(fcntl(socket.get(), F_DUPFD_CLOEXEC, kListeningDescriptor + 1));
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, copy.get(), kListeningDescriptor);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawn(&child, words[0].c_str(), &files, &attributes, exec_list(words).data(),
                                exec_list(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);

  int status = 0;
  if (error == 0) TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (error == 0 && (status == 0 || WIFSIGNALED(status))) return;
  fail("cannot run {} on {}: {}; install all of steplace there", words[0], this_host(),
       error != 0 ? errno_text(error) : formatted("it exits with status {}", WEXITSTATUS(status)));
}

}  // namespace

std::optional<Channel> start_coordinator(const Startup& startup) {
  const auto socket = listen_as_coordinator(startup.job);
  auto channel = connect_locally(startup.job, true);
  if (socket) spawn(startup, *socket);
  return channel;
}

}  // namespace steplace
