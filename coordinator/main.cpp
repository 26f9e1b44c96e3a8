// The coordinator: one process for a job, as its owner, which has the job's queue. The first srun that needs
// it starts it.

#include <malloc.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "common/base/process.hpp"
#include "common/slurm/site.hpp"
#include "coordinator/coordinator.hpp"

int main(int count, char** words) try {
  using namespace steplace;
  if (count != 2 || words[1][0] != '{') {
    std::fputs("steplace-coordinator is started by srun, for a job that uses a steplace option\n", stderr);
    return 2;
  }
  ignore_signals();
  close_descriptors_above(kListeningDescriptor);
  // srun waits for its child, and must not wait for us.
  if (const pid_t child = fork(); child != 0) _exit(child < 0 ? 1 : 0);
  // Clients see the pid of whoever has last called this.
  listen(kListeningDescriptor, INT32_MAX);
  // Before the change of folder, as SLURM_CONF may be relative.
  site::read_slurm_conf();
  if (chdir("/") != 0) return 1;
  umask(077);
  mallopt(M_ARENA_MAX, 1);

  EventLoop loop;
  Coordinator coordinator(loop, decode_startup(words[1]), Descriptor(kListeningDescriptor));
  try {
    loop.run();
  } catch (const std::exception&) {
    _exit(1);  // The job's sruns start another, which recovers.
  }
} catch (const std::exception&) {
  _exit(1);
}
