#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>

/// The POSIX shared memory through which the hub and the solvers' rank 0s talk. All must be on one node.
struct Mailbox {
  std::array<std::atomic<long>, 2> from_solver;
  std::atomic<long> answer;
};

inline std::string mailbox_name() {
  const char* job = std::getenv("SLURM_JOB_ID");
  return std::string("/coupled-") + (job != nullptr ? job : "0");
}

/// Whoever comes first creates it, filled with zeros.
inline Mailbox& open_mailbox() {
  const int file = shm_open(mailbox_name().c_str(), O_RDWR | O_CREAT, 0600);
  void* memory = MAP_FAILED;
  if (file >= 0 && ftruncate(file, sizeof(Mailbox)) == 0) {
    memory = mmap(nullptr, sizeof(Mailbox), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }
  if (memory == MAP_FAILED) {
    std::perror("shared memory");
    std::exit(1);
  }
  return *static_cast<Mailbox*>(memory);
}

inline long await_value(const std::atomic<long>& slot) {
  while (slot == 0) usleep(1000);
  return slot;
}
