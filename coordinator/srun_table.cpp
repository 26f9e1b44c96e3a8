#include "coordinator/srun_table.hpp"

#include "common/base/lists.hpp"

namespace steplace {
namespace {

constexpr int kTicksToAnswer = 4;
/// For an srun that executes itself anew, which it may have to read from a slow file system.
constexpr int kTicksToStartOver = 34;

}  // namespace

void SrunTable::attach(const ClientPtr& client, Ticket ticket) {
  forget(ticket);
  if (client->ticket != kNobody) {
    clients_.erase(client->ticket);
    expect(client->ticket);
  }
  clients_[client->ticket = ticket] = client;
}

void SrunTable::detach(Client& client) {
  const Ticket ticket = client.ticket;
  if (ticket == kNobody) return;
  absent_[ticket].has_ended = client.connection == Client::Connection::closed;
  silent_.erase(ticket);
  client.ticket = kNobody;
  clients_.erase(ticket);
}

void SrunTable::expect(Ticket ticket) {
  if (!clients_.contains(ticket)) absent_.try_emplace(ticket);
}

void SrunTable::forget(Ticket ticket) {
  if (Client* client = client_of(ticket)) client->ticket = kNobody;
  clients_.erase(ticket);
  absent_.erase(ticket);
  silent_.erase(ticket);
}

Client* SrunTable::client_of(Ticket ticket) const {
  const auto found = clients_.find(ticket);
  return found == clients_.end() ? nullptr : found->second.get();
}

void SrunTable::poke(Ticket ticket) {
  Client* client = client_of(ticket);
  if (client != nullptr && silent_.try_emplace(ticket, 0).second) client->send(answer::Poke{});
}

void SrunTable::tick() {
  for (auto& [ticket, absence] : absent_) absence.ticks = std::min(absence.ticks + 1, kTicksToStartOver);
  for (auto& [ticket, ticks] : silent_) ticks = std::min(ticks + 1, kTicksToAnswer);
}

SrunTable::Presence SrunTable::presence_of(const Step& step) const {
  if (const Client* client = client_of(step.ticket)) {
    const auto silence = silent_.find(step.ticket);
    if (client->is_busy || silence == silent_.end() || silence->second < kTicksToAnswer)
      return Presence::here;
    // On a crowded host it may only be waiting for a CPU.
    return client->pid && life_of({"", *client->pid}) == Life::running ? Presence::here : Presence::stopped;
  }
  const Absence& absence = absent_.at(step.ticket);
  if (absence.has_ended) return Presence::gone;
  const Owner& owner = step.request.owner;
  const bool is_in_sight = owner.process.host == this_host() && owner.process.started != 0;
  const Life life = is_in_sight ? life_of(owner.process) : Life::gone;
  if (owner.token.empty()) {
    if (!is_in_sight) return Presence::unknown;
    if (life == Life::running) return Presence::here;
    return life == Life::stopped ? Presence::stopped : Presence::gone;
  }
  if (absence.ticks < kTicksToAnswer) return Presence::away;
  const bool may_be_starting_over = !owner.signed_in && absence.ticks < kTicksToStartOver;
  return life != Life::gone || may_be_starting_over ? Presence::stopped : Presence::gone;
}

Micros SrunTable::absence_of(Ticket ticket) const {
  const auto found = absent_.find(ticket);
  return found == absent_.end() ? 0 : steady_now() - found->second.since;
}

std::vector<Ticket> SrunTable::doubtful() const {
  std::vector<Ticket> tickets;
  for (const auto& [ticket, absence] : absent_) tickets.push_back(ticket);
  for (const auto& [ticket, ticks] : silent_) tickets.push_back(ticket);
  return tickets;
}

bool SrunTable::is_counting() const {
  return any_of(absent_, [](const auto& entry) { return entry.second.ticks < kTicksToStartOver; }) ||
         any_of(silent_, [](const auto& entry) { return entry.second < kTicksToAnswer; });
}

}  // namespace steplace
