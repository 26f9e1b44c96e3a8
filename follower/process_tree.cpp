#include "follower/process_tree.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "common/base/lists.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

/// Past this many new pids, listing /proc is cheaper than trying each.
constexpr int kMostToTry = 4096;

int latest_pid(const File& load) {
  std::array<char, 128> buffer{};
  const std::string_view line(
      buffer.data(), std::max<ssize_t>(pread(load.descriptor(), buffer.data(), buffer.size(), 0), 0));
  return parse_int(line.substr(line.rfind(' ') + 1)).value_or(0);
}

}  // namespace

ProcessTree::ProcessTree(int head) : head_(head), load_(File::open("/proc/loadavg", O_RDONLY)) {
  processes_[head_] = {head_};
}

bool ProcessTree::take_in(int id) {
  // One call rules out the pids that are gone already, and those of other users.
  if (processes_.contains(id) || kill(id, 0) != 0) return false;
  const auto entry = proc_.entry(id);
  // A thread shows its process's parent.
  if (!entry || !processes_.contains(entry->parent)) return false;
  if (entry->is_thread) return !any_of(threads_, [&](const Thread& thread) { return thread.id == id; });
  processes_[id] = *entry;
  return true;
}

bool ProcessTree::take_in_newcomers() {
  const int latest = latest_pid(load_);
  // A pid is given out before it shows in /proc, so each is tried twice.
  const int first = std::exchange(latest_before_, latest_ != 0 ? latest_ : latest);
  latest_ = latest;
  bool any = false;
  if (first != 0 && first <= latest && latest - first <= kMostToTry) {
    for (int id = first + 1; id <= latest; ++id) any = take_in(id) || any;
    return any;
  }
  const ProcessTable all = proc_.own_processes();
  // Once pids have wrapped round, a child may come before its parent.
  for (std::size_t known = 0; std::exchange(known, processes_.size()) != processes_.size();) {
    for (const auto& [pid, process] : all) {
      if (processes_.contains(process.parent)) processes_[pid] = process;
    }
  }
  return true;
}

std::size_t ProcessTree::hash_masks() const {
  std::size_t hash = 0;
  for (const Thread& thread : threads_) {
    KernelMask mask;
    const long size = syscall(SYS_sched_getaffinity, thread.id, sizeof mask, mask.data());
    hash = hash * 31 + std::hash<std::string_view>()({reinterpret_cast<char*>(mask.data()),
                                                      static_cast<std::size_t>(std::max(size, 0L))});
  }
  return hash;
}

std::string ProcessTree::name_of_parent(int pid) const {
  const auto parent = processes_.find(processes_.at(pid).parent);
  return parent == processes_.end() ? "" : parent->second.name;
}

bool ProcessTree::has_changed() {
  return take_in_newcomers() || hash_masks() != masks_;
}

const ProcessTable& ProcessTree::refresh() {
  threads_.clear();
  for (auto at = processes_.begin(); at != processes_.end();) {
    auto& [pid, process] = *at;
    const auto entry = proc_.entry(pid);
    if (pid != head_ && (!entry || entry->started != process.started)) {
      at = processes_.erase(at);
      continue;
    }
    if (entry) process = *entry;
    if (pid != head_ && pid != getpid()) {
      for (Thread& thread : proc_.threads(process)) threads_.push_back(std::move(thread));
    }
    ++at;
  }
  masks_ = hash_masks();
  return processes_;
}

}  // namespace steplace
