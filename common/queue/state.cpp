#include "common/queue/state.hpp"

#include "common/base/lists.hpp"

namespace steplace {
namespace {

constexpr std::size_t kContextsKept = 64;

template <typename Test>
const Step* find_step(const State& state, const Test& test) {
  for (const auto& [ticket, step] : state.steps) {
    if (test(step)) return &step;
  }
  return nullptr;
}

}  // namespace

void State::apply(const Entry& entry) {
  const Ticket ticket = entry.step.ticket;
  allocation.lose(entry.step.progress.lost_nodes);
  if (ticket == first && (entry.event == Event::granted || entry.event == Event::ended)) first = kNobody;
  if (entry.event == Event::ended) {
    steps.erase(ticket);
    return;
  }
  if (entry.event == Event::arrived) {
    const Request& request = entry.step.request;
    steps[ticket] = entry.step;
    last_ticket = std::max(last_ticket, ticket);
    opted_in = opted_in || request.opted_in;
    if (request.lane_cap > 0) lanes[request.lane].cap = request.lane_cap;
    if (!request.context.empty()) add_once(contexts, request.context);
    if (contexts.size() > kContextsKept) contexts.erase(contexts.begin());
    return;
  }
  Step& step = steps.at(ticket);
  step.progress = entry.step.progress;
  if (entry.event == Event::came_first) first = ticket;
  if (entry.event == Event::granted) {
    nodes_granted += std::max(1, length(shares(step.progress.map)));
    lanes[step.request.lane].served_at = nodes_granted;
  }
}

const Step* State::find(Ticket ticket) const {
  const auto found = steps.find(ticket);
  return found == steps.end() ? nullptr : &found->second;
}

const Step* State::find_by_id(int id) const {
  return find_step(*this, [&](const Step& step) { return step.progress.id == id; });
}

const Step* State::find_by_owner(const Process& srun) const {
  return find_step(*this, [&](const Step& step) { return step.request.owner.process.is(srun); });
}

bool State::has_exclusive_step() const {
  return find_step(*this, [](const Step& step) { return step.request.exclusive; }) != nullptr;
}

}  // namespace steplace
