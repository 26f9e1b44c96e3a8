#pragma once

// The coordinator's one thread of decisions. Only the files of this folder see Asio.

#include <expected>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>

#include "common/base/clock.hpp"
#include "common/base/file.hpp"

namespace asio {
class io_context;
}

namespace steplace {

/// What came of work in the background: its result, or why it failed.
template <typename Value>
using Attempt = std::expected<Value, std::string>;

class EventLoop {
 public:
  /// The journal has a thread to itself, so that it waits for no controller.
  enum class Worker { any, journal };

  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  asio::io_context& context();
  void run();

  void on_signal(int signal, std::function<void()> react);
  void when_readable(Descriptor descriptor, std::function<void()> react);

  /// Runs `work`, which may block, on another thread, and then `then` on this one with an `Attempt`.
  template <typename Work, typename Then>
  void in_background(Work work, Then then, Worker worker = Worker::any) {
    hand_over(
        [work = std::move(work), then = std::move(then)]() mutable -> Task {
          Attempt<std::invoke_result_t<Work>> attempt = std::unexpected("");
          try {
            attempt = work();
          } catch (const std::exception& error) {
            attempt = std::unexpected(error.what());
          }
          return
              [attempt = std::move(attempt), then = std::move(then)]() mutable { then(std::move(attempt)); };
        },
        worker);
  }

 private:
  using Task = std::move_only_function<void()>;

  /// `work` returns what is then to run on this thread.
  void hand_over(std::move_only_function<Task()> work, Worker worker);

  struct Parts;
  std::unique_ptr<Parts> parts_;
};

class Timer {
 public:
  Timer(EventLoop& loop, std::function<void()> ring);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  /// It rings once, after `delay` or at an earlier time that it is set to already.
  void ring_within(Micros delay);
  void cancel();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace steplace
