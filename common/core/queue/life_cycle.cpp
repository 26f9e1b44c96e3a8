#include "common/core/queue/life_cycle.hpp"

#include "common/base/format.hpp"
#include "common/base/lists.hpp"

namespace steplace {
namespace {

void copy_links(const Progress& from, Progress& to) {
  to.links = from.links;
  to.hub = from.hub;
  to.meeting_node = from.meeting_node;
  if (any_of(from.links, [](const Link& link) { return link.kind == LinkKind::like; }))
    to.replay = from.replay;
}

void give_up_nodes(Progress& progress) {
  progress.phase = Phase::waiting;
  progress.map.clear();
  progress.crowds_in = progress.has_chosen_gpus = false;
  progress.granted = 0;
  progress.nodes_granted_before = kUnknown;
}

/// Sets the clocks by which `waiter` knows that the steps of a name are over, or that one stays failed.
void note_namesake(Changes& changes, const Step& waiter, const Step& ended) {
  const State& state = changes.state();
  auto links = waiter.progress.links;
  for (Link& link : links) {
    const std::uint32_t job = state.allocation.job;
    if (link.resolved || !awaits_namesakes(link, job) || !is_called(ended, link.name, job)) continue;
    if (!state.has_any(link.targets)) link.last_end = changes.time();
    if (link.kind != LinkKind::after_ok || ended.has_succeeded()) continue;
    link.last_failure = changes.time();
    link.searched = false;
  }
  if (links == waiter.progress.links) return;
  changes.note(Event::linked, waiter, [&](Progress& progress) { progress.links = links; });
}

}  // namespace

Ticket arrive(Changes& changes, Request request, std::vector<Link> links, const Step* known) {
  const State& state = changes.state();
  const auto lane = state.lanes.find(request.lane);
  if (request.lane_cap == 0 && lane != state.lanes.end()) request.lane_cap = lane->second.cap;

  Step step{state.last_ticket + 1, std::move(request), {}};
  step.progress.arrived = changes.time();
  step.progress.links = std::move(links);
  if (known == nullptr) known = state.find_by_owner(step.request.owner);
  if (known != nullptr) {
    step.ticket = known->ticket;
    if (known->progress.id != kUnknown) step.progress = known->progress;
    if (!known->progress.links.empty()) copy_links(known->progress, step.progress);
  }
  changes.note(Event::arrived, step, [](Progress&) {});
  return step.ticket;
}

void grant(Changes& changes, const Step& step, const RankMap& map, NodeOccupancy::Sharing sharing) {
  changes.note(Event::granted, step, [&](Progress& progress) {
    progress.phase = std::exchange(progress.displaced, false) ? Phase::starting : Phase::granted;
    progress.paused = false;
    progress.crowds_in = sharing.crowds_in;
    progress.has_chosen_gpus = sharing.has_chosen_gpus;
    progress.map = map;
    progress.granted = changes.time();
    progress.nodes_granted_before = changes.state().nodes_granted;
  });
}

void claim(Changes& changes, const Step& step) {
  changes.note(Event::claimed, step, [](Progress& progress) { progress.phase = Phase::starting; });
}

void lapse(Changes& changes, const Step& step) {
  changes.note(Event::lapsed, step, [](Progress& progress) {
    give_up_nodes(progress);
    progress.paused = true;
  });
}

void resume(Changes& changes, const Step& step) {
  changes.note(Event::resumed, step, [](Progress& progress) { progress.paused = false; });
}

void send_back(Changes& changes, const Step& step) {
  Step again{step.ticket, step.request, {}};
  again.request.owner.signed_in = false;
  changes.note(Event::arrived, again, [&](Progress& progress) {
    // Nodes that we pick are kept for the moment that this takes. Slurm's could be any.
    progress.paused = again.request.picker != Picker::queue;
    progress.arrived = changes.time();
    copy_links(step.progress, progress);
  });
}

void displace(Changes& changes, const Step& step) {
  changes.note(Event::lapsed, step, [](Progress& progress) {
    // An srun that has seen its grant cannot be given other nodes.
    progress.displaced = progress.phase == Phase::starting;
    if (progress.displaced) progress.replay = progress.map;
    give_up_nodes(progress);
  });
}

void start(Changes& changes, const Step& step, int id, const RankMap& map) {
  changes.note(Event::started, step, [&](Progress& progress) {
    progress.phase = Phase::running;
    progress.paused = progress.displaced = false;
    progress.id = id;
    progress.map = map;
    if (progress.started == 0) progress.started = changes.time();
  });
}

void orphan(Changes& changes, const Step& step, int exit_status) {
  changes.note(Event::orphaned, step, [&](Progress& progress) {
    progress.phase = Phase::orphaned;
    progress.exit_status = exit_status;
  });
}

void abandon(Changes& changes, const Step& step, int exit_status) {
  changes.note(Event::orphaned, step, [&](Progress& progress) { progress.exit_status = exit_status; });
}

void end(Changes& changes, const Step& step, int exit_status, const std::string& refusal) {
  const State& state = changes.state();
  changes.note(Event::ended, step, [&](Progress& progress) {
    progress.phase = Phase::ended;
    progress.ended = changes.time();
    progress.exit_status = exit_status;
    progress.refusal = refusal;
  });
  const Step ended = changes.entries().back().step;

  std::vector<std::pair<Ticket, std::string>> refusals;
  const StepSet waiters = state.index.other_waiters;
  for (const Step* each : waiters) {
    const Step& waiter = *each;
    const Ticket ticket = waiter.ticket;
    note_namesake(changes, waiter, ended);
    for (const Link& link : waiter.progress.links) {
      if (awaits_namesakes(link, state.allocation.job) || !contains(link.targets, ended.ticket)) continue;
      if (auto why = broken_link(link, ended, state.label(ended))) refusals.emplace_back(ticket, *why);
    }
  }
  for (const auto& [ticket, why] : refusals) {
    if (const Step* waiter = state.find(ticket)) refuse(changes, *waiter, why);
  }
}

void refuse(Changes& changes, const Step& step, const std::string& refusal) {
  end(changes, step, 1, refusal);
}

std::optional<std::string> broken_link(const Link& link, const Step& target, const std::string& label) {
  const int status = target.progress.exit_status;
  if ((link.kind == LinkKind::join || link.kind == LinkKind::like) && target.progress.id == kUnknown) {
    return formatted("{}: step {} ended without ever having nodes; start it again first", spell(link), label);
  }
  if (link.kind == LinkKind::join) {
    return formatted(
        "{}: step {} has ended while this one waited to join it; start both again, and keep it running "
        "until this one has started",
        spell(link), label);
  }
  if (link.kind != LinkKind::after_ok || target.has_succeeded()) return std::nullopt;
  return formatted(
      "{}: step {} {}; run its command again under that name, or drop 'ok:' to run all the same", spell(link),
      label, status == kUnknown ? "lost its srun or a node" : formatted("failed with status {}", status));
}

}  // namespace steplace
