#include "spank/srun/step_watch.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/background.hpp"
#include "common/base/format.hpp"
#include "common/host_list/host_list.hpp"
#include "spank/guard.hpp"
#include "spank/spank.hpp"
#include "spank/srun/restart.hpp"

namespace steplace {
namespace {

/// As a rule a step is created in less. To wake the thread and wait for its end would then slow each launch.
constexpr std::chrono::milliseconds kHeadStart(50);
constexpr Micros kLongestPause = 16 * kSecond;
/// For srun to ask again, and be refused.
constexpr Micros kSecondTry = 500 * kMillisecond;
constexpr Micros kFarOff = kMinute * 60 * 24;

}  // namespace

StepWatch::StepWatch(CoordinatorClient& coordinator, std::optional<Creation> creation)
    : coordinator_(&coordinator),
      creation_(std::move(creation)),
      stop_(eventfd(0, EFD_CLOEXEC)),
      thread_(background_thread([this, is_decided = is_decided_] {
        std::this_thread::sleep_for(kHeadStart);
        if (!is_decided->test_and_set()) guarded([&] { watch(); }, tell_error);
      })) {}

void StepWatch::stop() {
  if (!thread_.joinable()) return;
  if (!is_decided_->test_and_set()) return thread_.detach();
  eventfd_write(stop_.get(), 1);
  thread_.join();
  if (errors_) dup2(errors_.get(), STDERR_FILENO);
}

void StepWatch::watch() {
  pollfd stop{stop_.get(), POLLIN, 0};
  Micros pause = creation_ ? creation_->first_look : kFarOff;
  Micros next_look = steady_now() + pause;
  // Until there is a coordinator again, the gate keeps the step's nodes.
  for (Micros retry_pause = 0; poll(&stop, 1, static_cast<int>(retry_pause / kMillisecond)) <= 0;) {
    if (!coordinator_->is_connected()) {
      coordinator_->ask_in_background(std::nullopt, stop_.get());
      retry_pause = coordinator_->is_connected() ? 0 : std::clamp(2 * retry_pause, kSecondTry, kMinute);
    } else if (steady_now() >= next_look) {
      if (creation_ && !has_called_off_) pause = look_at_pending_step(pause);
      next_look = steady_now() + pause;
    } else {
      const auto news = coordinator_->listen(next_look - steady_now(), {stop_.get()});
      const auto* message = std::get_if<FromCoordinator>(&news);
      if (message != nullptr && std::holds_alternative<answer::Poke>(*message)) coordinator_->show_life();
    }
  }
}

Micros StepWatch::look_at_pending_step(Micros pause) {
  const int earlier_refusals = std::exchange(groundless_refusals_, 0);
  const srun::PendingStep& pending = creation_->pending;
  const auto reply = coordinator_->ask_in_background(request::Pending{pending.is_asleep()}, stop_.get());
  const auto* why = reply ? std::get_if<answer::Explanation>(&*reply) : nullptr;
  if (why != nullptr && !why->sentence.empty() && std::exchange(creation_->speaks, false)) {
    tell(formatted("step {} {}", creation_->name, why->sentence));
  }
  if (why != nullptr && why->is_unblocked) {
    if (why->is_clear && creation_->may_be_called_off) groundless_refusals_ = earlier_refusals + 1;
    if (groundless_refusals_ > 1 && pending.is_asleep()) {
      call_off();
    } else if (why->is_clear || !creation_->nodes.empty()) {
      pending.wake();
    }
  }
  return groundless_refusals_ == 1 ? kSecondTry : std::min(pause * 2, kLongestPause);
}

// srun gives up a pending step on this signal, and exits through our hook. If it has just got the step, it
// comes to the hook before the launch. So srun starts over on its own thread, and knows by then whether the
// step exists.
void StepWatch::call_off() {
  const auto& nodes = creation_->nodes;
  announce_restart("the step", formatted("Slurm takes {} for busy, but no step is running there",
                                         nodes.empty() ? "the job's nodes" : fold_hosts(nodes)));
  has_called_off_ = true;
  // It would say that the step has been cancelled.
  errors_ = Descriptor(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (errors_) dup2(File::open("/dev/null", O_WRONLY).descriptor(), STDERR_FILENO);
  pthread_kill(sruns_thread_, kCallOffSignal);
}

}  // namespace steplace
