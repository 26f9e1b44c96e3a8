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
  const Progress& progress = entry.step.progress;
  std::vector<Ticket> concerned = entry.step.request.ancestors;
  concerned.insert(concerned.end(), {ticket, progress.hub});
  for (const Link& link : progress.links) {
    concerned.insert(concerned.end(), link.targets.begin(), link.targets.end());
  }
  for (const Ticket some : concerned) {
    if (find(some) != nullptr) wake_next_alike(some);
  }
  allocation.lose(entry.step.progress.lost_nodes);
  if (ticket == first && progress.phase != Phase::waiting) first = kNobody;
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
  if (found != steps.end()) return &found->second;
  const auto place = sleepers.place_of(ticket);
  return place ? wake_at(*place) : nullptr;
}

const Step* State::wake_at(std::size_t at) const {
  if (!sleepers.is_asleep(at)) return nullptr;
  Step step = sleepers.wake(at);
  return &steps.emplace_hint(steps.end(), step.ticket, std::move(step))->second;
}

void State::wake_all() const {
  wake([](const auto& /*sleeper*/) { return true; });
}

const Step* State::wake_next_alike(Ticket ticket) const {
  const auto place = sleepers.next_alike(ticket);
  return place ? wake_at(*place) : nullptr;
}

const Step* State::find_by_id(int id) const {
  wake([&](const auto& sleeper) { return sleeper.id == id; });
  return find_step(*this, [&](const Step& step) { return step.progress.id == id; });
}

const Step* State::find_by_owner(const Process& srun) const {
  wake([&](const auto& sleeper) { return sleeper.pid == srun.pid; });
  return find_step(*this, [&](const Step& step) { return step.request.owner.process.is(srun); });
}

bool State::has_any(const std::vector<Ticket>& tickets) const {
  return any_of(tickets, [&](Ticket ticket) { return find(ticket) != nullptr; });
}

bool State::has_exclusive_step() const {
  bool has_holder = false;
  sleepers.for_each([&](const auto& sleeper) { return !has_holder && sleeper.kind == 0; },
                    [&](std::size_t /*at*/) { has_holder = true; });
  return has_holder || find_step(*this, [](const Step& step) { return step.request.exclusive; }) != nullptr;
}

bool State::operator==(const State& other) const {
  const auto fields = [](const State& state) {
    state.wake_all();
    return std::tie(state.allocation, state.steps, state.last_ticket, state.nodes_granted, state.first,
                    state.opted_in, state.lanes, state.contexts);
  };
  return fields(*this) == fields(other);
}

}  // namespace steplace
