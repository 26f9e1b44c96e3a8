#include "common/core/queue/links.hpp"

#include <set>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/core/queue/failures.hpp"
#include "common/core/queue/life_cycle.hpp"

namespace steplace {
namespace {

/// The steps that cannot end, or start, before `step` has: its ancestors, its dependants, and so on.
std::set<Ticket> waiting_for(const State& state, const Step& step) {
  std::set<Ticket> found{step.ticket};
  const auto awaits_one = [&](const Link& link) {
    return link.kind != LinkKind::share && any_of(link.targets, [&](Ticket ticket) {
             return found.contains(ticket) && (link.is_dependency() || state.steps.at(ticket).waits());
           });
  };
  for (std::size_t before = 0; before != found.size();) {
    before = found.size();
    for (const Step* other : state.index.related) {
      const Ticket ticket = other->ticket;
      if (other->waits() && !found.contains(ticket) && any_of(other->progress.links, awaits_one))
        found.insert(ticket);
      if (!found.contains(ticket)) continue;
      for (const Ticket ancestor : other->request.ancestors) {
        if (state.steps.contains(ancestor)) found.insert(ancestor);
      }
    }
  }
  return found;
}

/// The live steps other than `step` that `text` names.
std::vector<const Step*> live_matches(const State& state, const Step& step, const std::string& text) {
  std::vector<const Step*> matches;
  if (const auto id = parse_step_id(text, state.allocation.job)) {
    if (const Step* other = state.find_by_id(*id)) matches = {other};
  } else if (const auto named = state.index.by_name.find(step_name_in(text));
             named != state.index.by_name.end()) {
    matches.assign(named->second.begin(), named->second.end());
  }
  std::erase(matches, &step);
  return matches;
}

/// When the steps of a name count as over, unless one is there.
Micros quiet_at(const Step& step, const Link& link) {
  return std::max(step.progress.arrived, link.last_end) + kGatherTime;
}

/// When a failure among them counts, unless it is being run again.
Micros verdict_at(const Step& step, const Link& link) {
  return std::max(step.progress.arrived, link.last_failure) + kGatherTime;
}

/// Resolves the links of one waiter, on a copy of its progress. A link that never will resolve throws.
class Resolver {
 public:
  Resolver(const Changes& changes, const Policy& policy, const Step& step)
      : changes_(&changes), policy_(&policy), step_(&step), progress_(step.progress) {}

  Progress run() {
    for (Link& link : progress_.links) {
      if (!link.resolved && awaits_namesakes(link, job())) {
        follow_namesakes(link);
      } else if (!link.resolved) {
        find_target(link);
      }
      if (link.kind == LinkKind::join || link.kind == LinkKind::like) follow_target(link);
    }
    return progress_;
  }

 private:
  [[nodiscard]] const State& state() const { return changes_->state(); }
  [[nodiscard]] std::uint32_t job() const { return state().allocation.job; }
  [[nodiscard]] Micros waited() const { return changes_->time() - progress_.arrived; }

  /// For a link that means one step.
  void find_target(Link& link) {
    const bool is_number = parse_int(link.name) && parse_step_id(link.name, job());
    if (is_number) reject_number_as_name(link);
    auto matches = live_matches(state(), *step_, link.name);
    // A step that names its own name means an earlier one, unless it is to share with it.
    std::erase_if(matches, [&](const Step* other) {
      return link.kind != LinkKind::share && other->ticket > step_->ticket &&
             other->request.name == step_->request.name;
    });
    if (link.targets.empty() && !matches.empty()) {
      const Step& target = *matches.back();
      const bool is_awaited = link.is_dependency() || (link.kind != LinkKind::share && target.waits());
      if (is_awaited && waiting_for(state(), *step_).contains(target.ticket)) reject_cycle(link, target);
      link.targets = {target.ticket};
    }
    // A step with that number as its name may be about to arrive.
    if (is_number && link.is_dependency() && waited() < kGatherTime) return;
    link.resolved = !link.targets.empty() || take_ended_match(link);
    if (!link.resolved) reject_if_overdue(link);
  }

  /// Later namesakes become targets only once the earlier ones have gone, which keeps the journal short.
  void follow_namesakes(Link& link) {
    std::vector<const Step*> matches;
    if (!state().has_any(link.targets)) {
      matches = live_matches(state(), *step_, link.name);
      for (const Step* other : matches) {
        if (step_->descends_from(*other)) reject_cycle(link, *other);
      }
      if (auto awaited = awaited_namesakes(state(), *step_, link); !awaited.empty())
        link.targets = std::move(awaited);
    }
    const bool is_quiet = !state().has_any(link.targets) && changes_->time() >= quiet_at(*step_, link);
    const bool is_seen = !link.targets.empty() || link.last_end != 0;
    if (!link.searched && changes_->time() >= verdict_at(*step_, link)) {
      link.searched = true;
      if (link.kind == LinkKind::after_ok) reject_failure(link);
      link.resolved = is_quiet && !is_seen && newest_ended(link);
    }
    link.resolved = link.resolved || (is_quiet && is_seen && link.searched);
    if (link.resolved || !is_quiet || is_seen) return;
    // Any that are there wait for this one.
    for (const Step* other : matches) {
      if (other->request.name != step_->request.name) reject_cycle(link, *other);
    }
    reject_if_overdue(link);
  }

  [[noreturn]] void reject_cycle(const Link& link, const Step& target) const {
    if (step_->descends_from(target)) {
      fail("{}: step {} started this srun, so it cannot end first; start this step from outside it",
           spell(link), state().label(target));
    }
    fail("{}: step {} is waiting for this one, which makes a cycle; drop one of the two options", spell(link),
         state().label(target));
  }

  void reject_if_overdue(const Link& link) const {
    if (waited() < policy_->name_wait) return;
    const bool live_only = link.kind == LinkKind::share || link.kind == LinkKind::join;
    fail("{}: no such step of job {} {} within {} s; {}", spell(link), job(),
         live_only ? "was running or waiting" : "was seen", policy_->name_wait / kSecond,
         parse_step_id(link.name, job()) ? "'steplace status --all' lists the ids"
         : live_only ? "start it first, and name it with -J"
                     : "name it with -J, and give it --track-steps if it may end before this one arrives");
  }

  void reject_number_as_name(const Link& link) const {
    const Link by_name{link.kind, spell_as_name(link.name)};
    const auto has_other_id = [&](const Step* other) { return !is_called(*other, link.name, job()); };
    bool is_name = any_of(live_matches(state(), *step_, by_name.name), has_other_id);
    if (!is_name && !link.searched && (link.is_dependency() || link.kind == LinkKind::like)) {
      const auto past = newest_ended(by_name);
      is_name = past && has_other_id(&past->step);
    }
    if (!is_name) return;
    fail(
        "{0}: that may mean the step with id {1} or the one named '{1}'; "
        "write {2}.{1} for the id, or {3} for the name",
        spell(link), link.name, job(), by_name.name);
  }

  void reject_failure(const Link& link) const {
    auto ended = policy_->recall_since_failure(state().allocation, step_name_in(link.name));
    for (const auto& [event, step] : changes_->entries()) {
      if (event == Event::ended && may_mean(link, step, job())) ended.push_back(step);
    }
    std::vector<const Step*> live;
    for (const Ticket ticket : awaited_namesakes(state(), *step_, link)) live.push_back(state().find(ticket));
    if (const Step* failed = open_failure(ended, live, *step_, link)) {
      throw Error(broken_link(link, *failed, state().label(*failed)).value_or(""));
    }
  }

  /// A step that ends later was live first, so the history is searched only once.
  bool take_ended_match(Link& link) {
    if (link.searched || (!link.is_dependency() && link.kind != LinkKind::like)) return false;
    link.searched = true;
    const auto past = newest_ended(link);
    if (!past) return false;
    if (const auto why = broken_link(link, past->step, past->label)) throw Error(*why);
    if (link.kind == LinkKind::like) {
      progress_.replay = with_indexes(past->map, state().allocation, spell(link));
    }
    return true;
  }

  [[nodiscard]] std::optional<PastStep> newest_ended(const Link& link) const {
    std::optional<PastStep> newest;
    // The policy does not know of these yet.
    for (const auto& [event, step] : changes_->entries()) {
      if (event != Event::ended || !may_mean(link, step, job())) continue;
      newest = {step, state().label(step), with_names(step.progress.map, state().allocation)};
    }
    return newest ? newest : policy_->recall(state().allocation, link);
  }

  /// Until it is created, a step's map may still change or be taken back.
  void follow_target(const Link& link) {
    const Step* target = link.targets.empty() ? nullptr : state().find(link.targets[0]);
    // The hub has ended while this step had a grant, which it has lost since.
    if (target == nullptr && link.resolved && link.kind == LinkKind::join) {
      throw Error(broken_link(link, {.progress = {.id = 0}}, link.name).value_or(""));
    }
    if (target == nullptr || target->progress.id == kUnknown || target->progress.map.empty()) return;
    if (link.kind == LinkKind::like) {
      progress_.replay = target->progress.map;
      return;
    }
    progress_.hub = target->progress.hub != kNobody ? target->progress.hub : target->ticket;
    progress_.meeting_node = target->progress.map.at(0).node;
  }

  const Changes* changes_;
  const Policy* policy_;
  const Step* step_;
  Progress progress_;
};

}  // namespace

std::vector<Ticket> awaited_namesakes(const State& state, const Step& step, const Link& link) {
  const auto matches = live_matches(state, step, link.name);
  const auto followers = matches.empty() ? std::set<Ticket>{} : waiting_for(state, step);
  std::vector<Ticket> awaited;
  for (const Step* other : matches) {
    if (!followers.contains(other->ticket)) awaited.push_back(other->ticket);
  }
  return awaited;
}

void resolve_links(Changes& changes, const Policy& policy) {
  const State& state = changes.state();
  std::vector<Ticket> linked;
  for (const Step* step : state.index.other_waiters) {
    if (!step->progress.links.empty()) linked.push_back(step->ticket);
  }
  // A newcomer finds its targets first, so that none of those takes it for one that it has to wait for.
  std::reverse(linked.begin(), linked.end());
  for (const Ticket ticket : linked) {
    const Step* step = state.find(ticket);
    if (step == nullptr) continue;  // refused along with an earlier one
    try {
      const Progress resolved = Resolver(changes, policy, *step).run();
      if (resolved != step->progress) {
        changes.note(Event::linked, *step, [&](Progress& old) { old = resolved; });
      }
    } catch (const Error& error) {
      refuse(changes, *step, error.what());
    }
  }
}

bool awaits_nodes(const Step& step, const Link& link) {
  return (link.kind == LinkKind::join && step.progress.meeting_node == kUnknown) ||
         (link.kind == LinkKind::like && step.progress.replay.empty());
}

const Link* open_link(const State& state, const Step& step) {
  for (const Link& link : step.progress.links) {
    if (!link.resolved || (link.is_dependency() && state.has_any(link.targets))) return &link;
    if (awaits_nodes(step, link)) return &link;
  }
  return nullptr;
}

std::optional<Micros> next_link_deadline(const Step& step, const Policy& policy, Micros time) {
  std::optional<Micros> next;
  for (const Link& link : step.progress.links) {
    for (const Micros due :
         {quiet_at(step, link), verdict_at(step, link), step.progress.arrived + policy.name_wait}) {
      if (!link.resolved && due > time) next = std::min(next.value_or(due), due);
    }
  }
  return next;
}

}  // namespace steplace
