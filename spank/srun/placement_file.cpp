#include "spank/srun/placement_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>

#include "common/base/error.hpp"
#include "common/base/file.hpp"

namespace steplace {

std::string read_placement_file(const std::string& path, const Patience& patience) {
  constexpr std::size_t kLargestFile = std::size_t{64} << 20;
  // A FIFO may have no writer yet.
  const auto file = File::find(path, O_RDONLY | O_NONBLOCK);
  if (!file) fail("--placement=file:{}: no such file; give the path of a host file", path);
  Stall stall(patience);
  std::string text;
  while (text.size() <= kLargestFile) {
    pollfd input{file->descriptor(), POLLIN, 0};
    if (poll(&input, 1, kWaitSlice / kMillisecond) <= 0) {
      stall.end_on_signal();
      stall.go_on(
          formatted("its placement file: nothing has finished writing {}; start what writes it", path));
      continue;
    }
    std::array<char, 65536> piece;
    const ssize_t count = read(file->descriptor(), piece.data(), piece.size());
    if (count == 0) return text;
    if (count < 0 && errno != EAGAIN && errno != EINTR) fail("cannot read {}: {}", path, errno_text());
    text.append(piece.data(), std::max<ssize_t>(count, 0));
  }
  fail("{} is larger than {} MB; write runs of ranks as HOST:COUNT", path, kLargestFile >> 20);
}

}  // namespace steplace
