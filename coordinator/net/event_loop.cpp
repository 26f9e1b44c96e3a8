#include "coordinator/net/event_loop.hpp"

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <asio/thread_pool.hpp>
#include <list>

namespace steplace {
namespace {

/// A request to a node that is down takes long, and must not hold up all others.
constexpr int kWorkers = 4;

void keep_reacting(asio::signal_set& signals, std::function<void()> react) {
  signals.async_wait([&signals, react = std::move(react)](std::error_code error, int /*signal*/) {
    if (error) return;
    keep_reacting(signals, react);
    react();
  });
}

}  // namespace

struct EventLoop::Parts {
  asio::io_context context{1};
  asio::thread_pool workers{kWorkers};
  asio::thread_pool journal{1};
  std::list<asio::signal_set> signals;
};

EventLoop::EventLoop() : parts_(std::make_unique<Parts>()) {}
EventLoop::~EventLoop() = default;

asio::io_context& EventLoop::context() {
  return parts_->context;
}

void EventLoop::run() {
  const auto for_good = asio::make_work_guard(context());
  context().run();
}

void EventLoop::on_signal(int signal, std::function<void()> react) {
  keep_reacting(parts_->signals.emplace_back(context(), signal), std::move(react));
}

void EventLoop::when_readable(Descriptor descriptor, std::function<void()> react) {
  const auto watched = std::make_shared<asio::posix::stream_descriptor>(context(), descriptor.release());
  watched->async_wait(asio::posix::descriptor_base::wait_read,
                      [watched, react = std::move(react)](std::error_code /*error*/) { react(); });
}

void EventLoop::hand_over(std::move_only_function<Task()> work, Worker worker) {
  asio::post(worker == Worker::journal ? parts_->journal : parts_->workers,
             [this, work = std::move(work)]() mutable { asio::post(context(), work()); });
}

struct Timer::Parts {
  asio::steady_timer timer;
  std::function<void()> ring;
  bool is_set = false;
  /// A wait that has just ended can no longer be cancelled, and is known by its number.
  std::uint64_t waits = 0;
};

Timer::Timer(EventLoop& loop, std::function<void()> ring)
    : parts_(new Parts{asio::steady_timer(loop.context()), std::move(ring)}) {}

Timer::~Timer() = default;

void Timer::ring_within(Micros delay) {
  const auto due = std::chrono::steady_clock::now() + std::chrono::microseconds(delay);
  if (parts_->is_set && parts_->timer.expiry() <= due) return;
  parts_->is_set = true;
  parts_->timer.expires_at(due);
  parts_->timer.async_wait([this, wait = ++parts_->waits](std::error_code error) {
    if (error || wait != parts_->waits) return;
    parts_->is_set = false;
    parts_->ring();
  });
}

void Timer::cancel() {
  ++parts_->waits;
  if (std::exchange(parts_->is_set, false)) parts_->timer.cancel();
}

}  // namespace steplace
