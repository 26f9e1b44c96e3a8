#pragma once

// Ctrl-Z, for a process that others wait for. The first of these objects takes over SIGTSTP for good, and the
// process still stops as a shell expects.

#include <sys/types.h>

namespace steplace {

/// Puts off Ctrl-Z for its lifetime. Blocking the signal would not do, as another thread could take it.
class PostponedStop {
 public:
  PostponedStop();
  PostponedStop(const PostponedStop&) = delete;
  PostponedStop& operator=(const PostponedStop&) = delete;
  ~PostponedStop();
};

/// Has a byte of an open file locked whenever Ctrl-Z has stopped this process, which tells other hosts.
class StopSign {
 public:
  StopSign(int descriptor, off_t byte);
  StopSign(const StopSign&) = delete;
  StopSign& operator=(const StopSign&) = delete;
  ~StopSign();

  void show(bool stopped) const;

 private:
  int descriptor_;
  off_t byte_;
};

}  // namespace steplace
