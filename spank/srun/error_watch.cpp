#include "spank/srun/error_watch.hpp"

#include <unistd.h>

#include <cstdio>
#include <cwchar>

namespace steplace {

// A stream has no orientation until it is first written to. The tasks' own output does not pass through it.
void watch_for_logged_errors() {
  std::FILE* fresh = fdopen(STDERR_FILENO, "w");
  if (fresh == nullptr) return;
  std::setvbuf(fresh, nullptr, _IONBF, 0);
  stderr = fresh;
}

bool has_logged_since_launch() {
  return std::fwide(stderr, 0) != 0;
}

}  // namespace steplace
