#include "tests/bench/generated_job.hpp"

#include <chrono>

#include "common/base/format.hpp"
#include "common/core/queue/life_cycle.hpp"
#include "common/ledger/journal_line.hpp"
#include "coordinator/service/admission.hpp"

namespace steplace {
namespace {

constexpr std::uint32_t kJob = 42;
constexpr int kCpus = 128;

template <typename Work>
double seconds_of(const Work& work) {
  const auto began = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

}  // namespace

Allocation generated_allocation(int nodes) {
  Allocation allocation{.job = kJob};
  for (int node = 1; node <= nodes; ++node) {
    allocation.nodes.push_back(
        {.name = formatted("node{:05}", node), .sockets = 2, .resources = {kCpus, 512'000, {{"gpu", 4}}}});
  }
  return allocation;
}

GeneratedJob::GeneratedJob(int nodes, int waiters, int ended, int widest)
    : widest_(widest), queue_(State(generated_allocation(nodes)), {}, {}, 0, [this](const auto& entries) {
        take_note(entries);
      }) {
  const auto run_on = [&](NodeIndex node) {
    queue_.update([&](Changes& changes) {
      const Step& step = *changes.state().find(admit_created(changes, next_step(1), nullptr));
      grant(changes, step, {{node, kCpus}}, {});
    });
    start_granted();
  };
  for (int count = 0; count < ended; ++count) {
    run_on(count % nodes);
    release();
  }
  for (NodeIndex node = 0; node < nodes; ++node) run_on(node);
  queue_.start_granting();
  while (waiters_ < waiters) arrive();
}

StepSubmission GeneratedJob::next_step(int width) {
  return {.options = {.exclusive = true},
          .flags = {.name = "sim", .tasks = width * kCpus, .tasks_typed = true},
          .owner = {{"elsewhere", next_pid_++, 1}, true, "token"},
          .is_steerable = true};
}

void GeneratedJob::take_note(const std::vector<Entry>& entries) {
  lines_.clear();
  for (const Entry& entry : entries) {
    lines_ += entry_line(entry);
    if (entry.event == Event::granted) granted_.push_back(entry.step.ticket);
    waiters_ +=
        static_cast<int>(entry.event == Event::arrived) - static_cast<int>(entry.event == Event::granted);
  }
}

double GeneratedJob::arrive() {
  const int width = widest_ > 1 && dice_() % 5 == 0 ? 2 + static_cast<int>(dice_() % (widest_ - 1)) : 1;
  const std::string line = encode(request::Submit{next_step(width)});
  return seconds_of([&] {
    queue_.update(
        [&](Changes& changes) { admit(changes, std::get<request::Submit>(decode_request(line)).step); });
  });
}

double GeneratedJob::release() {
  std::swap(running_[dice_() % running_.size()], running_.back());
  const std::string line = encode(request::Leave{queue_.state().find(running_.back())->request.owner});
  running_.pop_back();
  return seconds_of([&] {
    const Step* step = queue_.state().find_by_owner(std::get<request::Leave>(decode_request(line)).owner);
    queue_.update([&](Changes& changes) { end(changes, *step, 0); });
  });
}

void GeneratedJob::start_granted() {
  for (const Ticket ticket : std::exchange(granted_, {})) {
    const Step& step = *queue_.state().find(ticket);
    queue_.update([&](Changes& changes) { claim(changes, step); });
    queue_.update([&](Changes& changes) { start(changes, step, next_id_++, step.progress.map); });
    running_.push_back(ticket);
  }
}

}  // namespace steplace
