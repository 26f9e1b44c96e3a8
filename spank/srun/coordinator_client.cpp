#include "spank/srun/coordinator_client.hpp"

#include <poll.h>

#include "common/base/error.hpp"
#include "common/base/random.hpp"
#include "common/protocol/discovery.hpp"
#include "spank/srun/coordinator_start.hpp"

namespace steplace {
namespace {

/// Each loss to another host's coordinator, or to another srun that starts one, takes a try.
constexpr int kMostTries = 30;
constexpr std::uint64_t kPauseMilliseconds = 10;

bool is_unasked(const FromCoordinator& message) {
  return std::holds_alternative<answer::Poke>(message) || std::holds_alternative<answer::Busy>(message);
}

bool is_negative(const FromCoordinator& message) {
  return std::holds_alternative<answer::Refusal>(message) || std::holds_alternative<answer::Failure>(message);
}

bool can_be_read(int descriptor, int milliseconds) {
  pollfd end{descriptor, POLLIN, 0};
  return poll(&end, 1, milliseconds) > 0;
}

}  // namespace

FromCoordinator CoordinatorClient::ask(const ToCoordinator& request, const Patience& patience) {
  Stall stall(patience);
  return converse(request, {&stall}).value();
}

std::optional<FromCoordinator> CoordinatorClient::ask_in_background(
    const std::optional<ToCoordinator>& request, int stop) {
  return converse(request, {nullptr, stop});
}

std::optional<FromCoordinator> CoordinatorClient::converse(const std::optional<ToCoordinator>& request,
                                                           const Wait& wait) try {
  for (int tries = 0; tries < kMostTries; ++tries) {
    // Thousands may have lost the same coordinator.
    if (tries > 0 &&
        can_be_read(wait.stop, static_cast<int>(random_number() % (tries * kPauseMilliseconds)))) {
      return std::nullopt;
    }
    std::variant<FromCoordinator, Silence> reply = answer::Done{};
    if (!channel_) {
      connect();
      if (!channel_) continue;
      if (standing_) reply = exchange(*standing_, wait);
    }
    const auto* message = std::get_if<FromCoordinator>(&reply);
    if (message != nullptr && is_negative(*message)) {
      disconnect();
    } else if (message != nullptr && request) {
      reply = exchange(*request, wait);
    }
    if (auto* answer = std::get_if<FromCoordinator>(&reply)) return std::move(*answer);
    if (std::get<Silence>(reply) == Silence::ongoing) return std::nullopt;
    disconnect();
  }
  fail(
      "the coordinator of job {} keeps ending; check that all of its hosts have the same steplace and reach "
      "each other's ports in SrunPortRange",
      startup_.job);
} catch (const std::exception& error) {
  disconnect();
  return answer::Failure{error.what()};
}

std::variant<FromCoordinator, Silence> CoordinatorClient::exchange(const ToCoordinator& request,
                                                                   const Wait& wait) {
  channel_->send(request);
  ++open_requests_;
  std::optional<std::string> cause;
  for (Micros silence = 0;;) {
    auto received = channel_->receive(kWaitSlice, {wait.stop});
    if (const auto* message = std::get_if<FromCoordinator>(&received)) {
      if (const auto* busy = std::get_if<answer::Busy>(message)) cause = busy->waits_for;
      if (std::holds_alternative<answer::Poke>(*message)) show_life();
      if (!is_unasked(*message) && --open_requests_ == 0) return received;
      continue;
    }
    if (std::get<Silence>(received) == Silence::closed || can_be_read(wait.stop, 0)) return received;
    channel_->resume_stopped_peer();
    if (!cause && !channel_->is_local()) silence += kWaitSlice;
    if (silence >= kLongestSilence) return Silence::closed;
    if (wait.stall == nullptr) continue;
    wait.stall->go_on(cause.value_or(
        formatted("the job's {}, which {}", kCoordinatorProgram,
                  channel_->is_peer_at_work() ? "is busy" : "does not answer; kill it, and another starts")));
  }
}

std::variant<FromCoordinator, Silence> CoordinatorClient::listen(Micros longest,
                                                                 const Interruption& interruption) {
  while (channel_) {
    auto received = channel_->receive(longest, interruption);
    const auto* message = std::get_if<FromCoordinator>(&received);
    if (message == nullptr && std::get<Silence>(received) == Silence::closed) disconnect();
    if (message == nullptr || is_unasked(*message) || open_requests_ == 0) return received;
    --open_requests_;
  }
  return Silence::closed;
}

void CoordinatorClient::show_life() const {
  if (channel_) channel_->send(request::Alive{});
}

void CoordinatorClient::connect() {
  auto found = find_coordinator(startup_.settings, startup_.job);
  if (auto* channel = std::get_if<Channel>(&found)) {
    channel_ = std::move(*channel);
    return;
  }
  // A step that asks nothing of the queue does not take it from a coordinator that may only be behind a
  // firewall.
  const bool may_start = startup_.wants_queue || standing_ || std::get<Absence>(found) == Absence::ended;
  if (!may_start) fail("job {} has no coordinator that answers", startup_.job);
  startup_.is_recovery = standing_.has_value();
  channel_ = start_coordinator(startup_);
}

void CoordinatorClient::disconnect() {
  channel_.reset();
  open_requests_ = 0;
}

}  // namespace steplace
