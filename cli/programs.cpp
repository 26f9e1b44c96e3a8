#include "cli/programs.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "cli/children.hpp"
#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/text.hpp"
#include "common/slurm/site.hpp"

namespace steplace {
namespace {

Descriptor file_in_memory() {
  Descriptor file(memfd_create("steplace", MFD_CLOEXEC));
  if (!file) fail("cannot make a file in memory: {}", errno_text());
  return file;
}

std::string content_of(const Descriptor& file) {
  return read_file(formatted("/proc/self/fd/{}", file.get())).value_or("");
}

}  // namespace

std::vector<std::string> programs_named(const std::string& name) {
  std::vector<std::string> paths;
  for (const auto& folder : split(environment("PATH").value_or(""), ":")) {
    const std::string path = formatted("{}/{}", folder, name);
    if (folder.starts_with('/') && access(path.c_str(), X_OK) == 0) paths.push_back(path);
  }
  return paths;
}

Printed capture(const std::vector<std::string>& command, Micros patience,
                const std::function<void()>& meanwhile) {
  const Descriptor output = file_in_memory();
  const Descriptor errors = file_in_memory();
  const pid_t child = spawn([&] {
    dup2(File::open("/dev/null", O_RDONLY).descriptor(), STDIN_FILENO);
    dup2(output.get(), STDOUT_FILENO);
    dup2(errors.get(), STDERR_FILENO);
    return execute(command);
  });
  const Micros start = now();
  int status = -1;
  for (Micros seconds = 0; waitpid(child, &status, WNOHANG) == 0;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    if (now() - start < (seconds + 1) * kSecond) continue;
    // SIGTERM first, so that an srun takes its step or job with it.
    if (++seconds * kSecond >= patience)
      kill(child, seconds * kSecond < patience + 5 * kSecond ? SIGTERM : SIGKILL);
    meanwhile();
  }
  return {content_of(output), content_of(errors), status == 0};
}

std::string slurm_version() {
  // srun would not get that far with a `required` plugin of another series.
  const auto [output, errors, succeeded] = capture({"sinfo", "--version"}, 10 * kSecond);
  // "slurm 24.11.5", or Debian's "slurm-wlm 24.11.5".
  const auto words = split(output, " \n");
  if (words.size() >= 2) return words[1];
  const auto lines = split(errors, "\n");
  fail("'sinfo --version' does not work here: {}", lines.empty() ? "it printed nothing" : lines.back());
}

bool is_own_series(const std::string& version) {
  return version.starts_with(site::slurm_series() + ".");
}

}  // namespace steplace
