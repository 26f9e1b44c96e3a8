#include "common/core/queue/state.hpp"

#include "common/base/lists.hpp"

namespace steplace {

State::State(Allocation job) : allocation(std::move(job)) {
  allocation.group_nodes();
}

State::State(const State& other)
    : allocation(other.allocation),
      steps(other.steps),
      last_ticket(other.last_ticket),
      nodes_granted(other.nodes_granted),
      first(other.first),
      opted_in(other.opted_in),
      lanes(other.lanes) {
  for (const auto& [ticket, step] : steps) index.add(step);
}

void State::apply(const Entry& entry) {
  const Ticket ticket = entry.step.ticket;
  const Progress& progress = entry.step.progress;
  allocation.lose(progress.lost_nodes);
  if (ticket == first && progress.phase != Phase::waiting) first = kNobody;
  if (const Step* known = find(ticket)) index.remove(*known);
  last_ticket = std::max(last_ticket, ticket);
  opted_in = opted_in || entry.step.request.opted_in;
  if (entry.event == Event::ended) {
    steps.erase(ticket);
    return;
  }
  if (entry.event == Event::arrived) {
    const Request& request = entry.step.request;
    steps[ticket] = entry.step;
    // A journal may start in the middle of a job.
    nodes_granted = std::max({nodes_granted, progress.nodes_granted_before, progress.nodes_granted_when_first,
                              progress.nodes_granted_when_eldest});
    if (request.lane_cap > 0) lanes[request.lane].cap = request.lane_cap;
  }
  Step& step = steps.at(ticket);
  step.progress = progress;
  index.add(step);
  if (entry.event == Event::came_first) first = ticket;
  if (entry.event == Event::granted) {
    nodes_granted += std::max(1, length(shares(progress.map)));
    lanes[step.request.lane].served_at = nodes_granted;
  }
}

const Step* State::find(Ticket ticket) const {
  const auto found = steps.find(ticket);
  return found == steps.end() ? nullptr : &found->second;
}

const Step* State::find_by_id(int id) const {
  const auto found = index.by_id.find(id);
  return found == index.by_id.end() ? nullptr : found->second;
}

const Step* State::find_by_owner(const Owner& srun) const {
  const auto candidates = index.by_pid.find(srun.process.pid);
  if (candidates == index.by_pid.end()) return nullptr;
  for (const Step* step : candidates->second) {
    if (step->request.owner.is(srun)) return step;
  }
  return nullptr;
}

bool State::has_any(const std::vector<Ticket>& tickets) const {
  return any_of(tickets, [&](Ticket ticket) { return steps.contains(ticket); });
}

std::vector<Ticket> State::with_ancestors(const std::vector<int>& ids) const {
  std::vector<Ticket> tickets;
  for (const int id : ids) {
    const Step* step = find_by_id(id);
    if (step == nullptr) continue;
    add_once(tickets, step->ticket);
    for (const Ticket ticket : step->request.ancestors) add_once(tickets, ticket);
  }
  return tickets;
}

}  // namespace steplace
