#pragma once

// The coordinator's one thread of decisions. Only the files of this folder see Asio.

#include <functional>
#include <memory>
#include <optional>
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
struct Attempt {
  std::optional<Value> value;
  std::optional<std::string> error;
};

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
    const auto attempt = std::make_shared<Attempt<std::invoke_result_t<Work>>>();
    hand_over(
        [attempt, work = std::move(work)] {
          try {
            attempt->value.emplace(work());
          } catch (const std::exception& error) {
            attempt->error = error.what();
          }
        },
        [attempt, then = std::move(then)] { then(std::move(*attempt)); }, worker);
  }

 private:
  void hand_over(std::function<void()> work, std::function<void()> then, Worker worker);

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
