#include "coordinator/coordinator.hpp"

#include <unistd.h>

#include <csignal>
#include <tuple>

#include "common/base/lists.hpp"
#include "coordinator/ledger/prune.hpp"

namespace steplace {
namespace {

constexpr Micros kLongestGathering = kSecond;
/// The ledger lags, so it may lack some of the sruns that are coming back.
constexpr Micros kShortestGathering = 150 * kMillisecond;
/// For the sruns of a job that has ended to say how their steps did.
constexpr Micros kLongestFarewell = 5 * kSecond;
constexpr Micros kLongestLastWrite = kSecond;

const StepSubmission* submission_in(const ToCoordinator& message) {
  if (const auto* submit = std::get_if<request::Submit>(&message)) return &submit->step;
  const auto* created = std::get_if<request::Created>(&message);
  return created != nullptr ? &created->step : nullptr;
}

enum class Standing { launched, granted, waiting, new_here };

/// Those that have nodes go first, parents before their children. Waiters keep their order.
std::pair<Standing, Micros> turn_of(const Client& client) {
  if (client.inbox.empty()) return {Standing::new_here, 0};
  const auto* created = std::get_if<request::Created>(&client.inbox.front());
  if (created != nullptr && created->launched_in) return {Standing::launched, created->id};
  const auto* submit = std::get_if<request::Submit>(&client.inbox.front());
  if (submit == nullptr || !submit->arrived) return {Standing::new_here, 0};
  return {submit->granted ? Standing::granted : Standing::waiting, *submit->arrived};
}

}  // namespace

Coordinator::Coordinator(EventLoop& loop, Startup startup, Descriptor local_socket)
    : loop_(&loop),
      startup_(std::move(startup)),
      server_(loop, startup_.job, std::move(local_socket),
              [this](const ClientPtr& client) { hear_from(client); }),
      gathering_timer_(loop, [this] { start_serving(); }),
      end_timer_(loop, [this] { end(); }) {
  // Slurm sends this to all of a job that it cancels, and those sruns have yet to report.
  loop.on_signal(SIGTERM, [this] {
    if (stage_ != Stage::serving) return end();
    end_timer_.ring_within(kLongestFarewell);
    service_->job().check([this](const Attempt<JobWatch::Status>& status) {
      take_job_status(status == JobWatch::Status::ended ? *status : JobWatch::Status::changed);
    });
  });
  try {
    loop.in_background([this, address = server_.open_port()] { return recover(startup_, address); },
                       [this](auto attempt) { take_recovery(std::move(attempt)); });
  } catch (const std::exception& error) {
    stage_ = Stage::failed;
    failure_ = error.what();
    end_timer_.ring_within(kSecond);
  }
}

void Coordinator::hear_from(const ClientPtr& client) {
  clients_.insert(client);
  if (stage_ == Stage::recovering || stage_ == Stage::gathering) {
    if (client->inbox.size() != 1 || client->connection != Client::Connection::open) return;
    early_clients_.push_back(client);
    client->send(answer::Busy{"the controller or the state folder, to start the job's queue", process_});
    stop_gathering_if_all_are_back();
  } else {
    go_on_with(client);
  }
}

void Coordinator::go_on_with(const ClientPtr& client) {
  while (stage_ != Stage::ending && !client->is_busy && !client->inbox.empty()) {
    const ToCoordinator message = std::move(client->inbox.front());
    client->inbox.pop_front();
    service_ ? service_->handle(client, message) : client->send(answer::Failure{failure_});
  }
  if (stage_ == Stage::ending || client->is_busy) return;
  if (client->connection != Client::Connection::open) {
    if (service_) service_->handle_end_of(*client);
    clients_.erase(client);
  }
  end_if_unneeded();
}

void Coordinator::take_recovery(Attempt<std::optional<Recovered>> attempt) {
  if (!attempt) {
    server_.stop_listening();
    stage_ = Stage::failed;
    failure_ = attempt.error();
    end_timer_.ring_within(kSecond);
    for (const ClientPtr& client : std::set(clients_)) go_on_with(client);
    return;
  }
  if (!attempt->has_value()) return end();
  Recovered& recovered = **attempt;
  const bool has_journal = recovered.has_journal;
  for (const auto& [ticket, step] : recovered.state.steps) {
    if (!step.request.owner.token.empty()) missing_tokens_.insert(step.request.owner.token);
  }
  if (recovered.folder && !has_journal) {
    is_pruning_ = true;
    loop_->in_background(
        [this, state_dir = recovered.folder->state_dir()] {
          prune(state_dir, startup_.settings.keep_days);
          return true;
        },
        [this](const auto& /*attempt*/) {
          is_pruning_ = false;
          end_if_unneeded();
        });
  }
  service_.emplace(
      *loop_, startup_.settings, std::move(recovered),
      QueueService::Hooks{[this](const ClientPtr& client) { go_on_with(client); },
                          [this](JobWatch::Status status) { take_job_status(status); }, [] { _exit(0); }});
  if (missing_tokens_.empty() && !startup_.is_recovery) return start_serving();
  stage_ = Stage::gathering;
  gathering_timer_.ring_within(kLongestGathering);
  // With no journal, nothing says who is to come.
  if (!has_journal) missing_tokens_.emplace();
  stop_gathering_if_all_are_back();
}

void Coordinator::stop_gathering_if_all_are_back() {
  if (stage_ != Stage::gathering) return;
  for (; counted_clients_ < early_clients_.size(); ++counted_clients_) {
    const auto* step = submission_in(early_clients_[counted_clients_]->inbox.front());
    if (step != nullptr) missing_tokens_.erase(step->owner.token);
  }
  if (missing_tokens_.empty()) gathering_timer_.ring_within(kShortestGathering);
}

void Coordinator::start_serving() {
  if (stage_ == Stage::ending) return;
  stage_ = Stage::serving;
  auto clients = std::exchange(early_clients_, {});
  std::ranges::stable_sort(clients, {}, [](const ClientPtr& client) { return turn_of(*client); });
  const auto waiters = std::ranges::partition_point(
      clients, [](const ClientPtr& client) { return turn_of(*client).first < Standing::waiting; });
  for (const ClientPtr& client : clients) client->has_current_run = true;
  std::for_each(clients.begin(), waiters, [&](const ClientPtr& client) { go_on_with(client); });
  service_->start_granting();
  std::for_each(waiters, clients.end(), [&](const ClientPtr& client) { go_on_with(client); });
  for (const ClientPtr& client : std::set(clients_)) go_on_with(client);
  end_if_unneeded();
}

void Coordinator::take_job_status(JobWatch::Status status) {
  if (status == JobWatch::Status::changed) return end();
  if (status != JobWatch::Status::ended) return;
  has_job_ended_ = true;
  end_timer_.ring_within(kLongestFarewell);
  end_if_unneeded();
}

void Coordinator::end_if_unneeded() {
  if (stage_ == Stage::serving) service_->job().set_idle(clients_.empty());
  if (clients_.empty() && !is_pruning_ && (has_job_ended_ || stage_ == Stage::failed)) end();
}

// It listens until the ledger is whole, so that the next coordinator reads all of it. No destructor runs, as
// a thread may be stuck on the controller or on a file.
void Coordinator::end() {
  if (std::exchange(stage_, Stage::ending) == Stage::ending) return;
  const auto exit = [this] {
    server_.stop_listening();
    _exit(0);
  };
  service_ ? service_->ledger().when_written(kLongestLastWrite, exit) : exit();
}

}  // namespace steplace
