#include "spank/srun/waiter.hpp"

#include <cstdlib>

#include "common/base/error.hpp"
#include "spank/spank.hpp"
#include "spank/srun/command_line.hpp"
#include "spank/srun/interruption.hpp"

namespace steplace {
namespace {

/// --immediate still waits this long for a plain step that Slurm is placing this moment.
constexpr Micros kBriefWait = 500 * kMillisecond;
/// A waiter asks after its turn ever more rarely, in case the coordinator has been stopped.
constexpr Micros kRarestLook = 10 * kMinute;
constexpr Micros kNever = INT64_MAX;

class Waiter {
 public:
  Waiter(CoordinatorClient& coordinator, const StepSubmission& step, const Patience& patience)
      : coordinator_(&coordinator),
        name_(step.flags.name),
        patience_(patience),
        say_at_(patience.is_quiet ? kNever : arrived_ + kQuietWait),
        give_up_at_(patience.seconds ? arrived_ + *patience.seconds * kSecond : kNever) {}

  /// Returns the first answer that is not `Queued`.
  FromCoordinator wait() {
    const InterruptibleWait sleeper;
    for (;;) {
      const Micros time = steady_now();
      const Micros next_look = time + std::clamp(time - arrived_, kQuietWait, kRarestLook);
      const Micros pause = std::max<Micros>(std::min({say_at_, give_up_at_, next_look}) - time, 0);
      if (InterruptibleWait::signal() == 0) {
        auto news = coordinator_->listen(pause, sleeper.interruption());
        auto* message = std::get_if<FromCoordinator>(&news);
        if (message != nullptr && std::holds_alternative<answer::Refusal>(*message))
          return std::move(*message);
      }
      exit_on_signal();
      if (auto answer = look(); !std::holds_alternative<answer::Queued>(answer)) {
        exit_on_signal();
        return answer;
      }
    }
  }

  [[nodiscard]] bool has_said_why() const { return say_at_ == kNever; }

 private:
  FromCoordinator look() {
    const Micros time = steady_now();
    if (time < std::min(say_at_, give_up_at_)) return coordinator_->ask(request::Claim{}, patience_);
    auto explained = coordinator_->ask(request::Explain{}, patience_);
    const auto* why = std::get_if<answer::Explanation>(&explained);
    if (why == nullptr) return explained;
    auto answer = coordinator_->ask(request::Claim{}, patience_);
    if (!std::holds_alternative<answer::Queued>(answer)) return answer;

    if (why->is_brief && give_up_at_ < arrived_ + kBriefWait) give_up_at_ = arrived_ + kBriefWait;
    if (time >= give_up_at_) fail("gave up under --immediate: step {} {}", name_, why->summary);
    if (time >= say_at_) {
      tell(formatted("step {} {}", name_, why->sentence));
      say_at_ = kNever;
    }
    return answer;
  }

  void exit_on_signal() const {
    if (const int signal = InterruptibleWait::signal()) {
      tell(formatted("step {} was cancelled while it waited", name_));
      std::exit(128 + signal);
    }
  }

  CoordinatorClient* coordinator_;
  std::string name_;
  Patience patience_;
  Micros arrived_ = steady_now();
  Micros say_at_;
  Micros give_up_at_;
};

}  // namespace

std::variant<Turn, answer::Failure> wait_for_turn(CoordinatorClient& coordinator, const StepSubmission& step,
                                                  const Patience& patience) {
  Turn turn;
  Waiter waiter(coordinator, step, patience);
  auto reply = coordinator.ask(request::Submit{step}, patience);
  const auto* queued = std::get_if<answer::Queued>(&reply);
  const auto* grant = std::get_if<answer::Grant>(&reply);
  // Before the wait, so that the user does not wait for an error. Only a job that has opted in makes a step
  // wait.
  if (queued != nullptr || (grant != nullptr && grant->job_opted_in)) refuse_async();
  if (queued != nullptr) {
    coordinator.set_standing(request::Submit{step, queued->arrived});
    reply = waiter.wait();
    turn.has_queued = true;
    turn.has_said_why = waiter.has_said_why();
  }
  if (const auto* refusal = std::get_if<answer::Refusal>(&reply)) throw Error(refusal->cause);
  if (const auto* failure = std::get_if<answer::Failure>(&reply)) return *failure;
  turn.grant = std::get<answer::Grant>(std::move(reply));
  return turn;
}

}  // namespace steplace
