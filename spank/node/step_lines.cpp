#include "spank/node/step_lines.hpp"

#include <sys/mman.h>

#include <atomic>
#include <new>

namespace steplace {
namespace {

/// For a mask of thousands of CPUs with gaps. Only the pages that are written take memory.
constexpr std::size_t kRoomForLine = 65536;

/// The lines follow it.
struct Head {
  std::atomic<int> missing_tasks;
  std::atomic<std::size_t> used;
};

Head* head = nullptr;

}  // namespace

void make_room_for_lines(int tasks) {
  const std::size_t room = tasks * kRoomForLine;
  void* memory = mmap(nullptr, sizeof(Head) + room, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory != MAP_FAILED) head = new (memory) Head{tasks, 0};
}

std::optional<std::string> add_task_line(const std::string& line) {
  if (head == nullptr) return line;
  char* const lines = reinterpret_cast<char*>(head + 1);
  if (line.size() <= kRoomForLine) line.copy(lines + head->used.fetch_add(line.size()), line.size());
  if (--head->missing_tasks != 0) return std::nullopt;
  return std::string(lines, head->used);
}

}  // namespace steplace
