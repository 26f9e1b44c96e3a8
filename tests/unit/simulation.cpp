#include "tests/unit/simulation.hpp"

#include "common/base/lists.hpp"
#include "common/core/queue/links.hpp"
#include "common/core/request/compose.hpp"

namespace steplace {

Simulation::Simulation(int seed, int steps, bool sweep)
    : dice_(seed), sweep_(sweep), is_crowded_(!sweep && dice_.one_in(4)) {
  std::vector<int> cpus(dice_.between(1, 6), 4);
  if (dice_.one_in(2)) std::generate(cpus.begin(), cpus.end(), [&] { return 1 << dice_.between(1, 3); });
  state_.allocation = allocation_of(cpus);
  for (Node& node : state_.allocation.nodes) {
    node.resources.memory_mb = 4000;
    node.resources.gres = {{"gpu", 2}};
  }
  state_.allocation.group_nodes();
  policy_.backfill = !dice_.one_in(5);
  policy_.recall = [this](const Allocation& allocation, const Link& link) {
    return ended_.newest(allocation, link);
  };
  policy_.recall_since_failure = [this](const Allocation& /*allocation*/, const std::string& name) {
    return ended_.since_failure(name);
  };
  const int span = dice_.between(1, 600);
  for (int step = 0; step < steps; ++step) {
    future_.insert({dice_.between(1, span) * kSecond, {Happening::Kind::arrival, kNobody}});
  }
}

bool Simulation::run(const Observer& observe, const Observer& foresee) {
  for (Micros last_change = 0; !future_.empty() && !testing::Test::HasFatalFailure();) {
    const auto [time, happening] = *future_.begin();
    future_.erase(future_.begin());
    Changes changes(state_, time);
    play(happening, changes);
    if (foresee) foresee(changes);
    schedule(changes, policy_);
    react(changes);
    if (!changes.entries().empty()) last_change = time;
    if (time - last_change > 30 * kMinute) return false;
    observe(changes);
  }
  return state_.steps.empty();
}

bool Simulation::may_end(const Step& step) const {
  const auto is_free_standing = [](const Step& some) {
    return some.request.ancestors.empty() && some.request.lane_cap == 0 && !some.request.shares_with_any;
  };
  // What a hub has agreed with an exclusive step does not hold for its joiners.
  const auto keeps_joiners_out = [&](const auto& entry) {
    const Step& other = entry.second;
    return other.request.exclusive && !other.waits() &&
           (other.links_to(LinkKind::share, step.ticket) || step.links_to(LinkKind::share, other.ticket));
  };
  const bool is_open = !any_of(state_.steps, keeps_joiners_out);
  return !any_of(state_.steps, [&](const auto& entry) {
    const Step& other = entry.second;
    // A hub cannot count on a joiner that needs more than its rank 0's CPUs and memory.
    const bool is_sure_to_come = is_open && other.request.spec.tasks == 1 && !other.request.exclusive &&
                                 other.request.demand.gres_per_task.empty() &&
                                 other.progress.links.size() == 1 && is_free_standing(other) &&
                                 is_free_standing(step);
    return other.descends_from(step) ||
           (other.progress.hub == step.ticket && other.waits() && is_sure_to_come);
  });
}

void Simulation::play(const Happening& happening, Changes& changes) {
  using Kind = Happening::Kind;
  const Step* step = state_.find(happening.ticket);
  if (happening.kind == Kind::node_loss) return lose_node(changes, step);
  if (happening.kind == Kind::arrival && happening.ticket == kNobody) return add_step(changes, nullptr);
  if (step == nullptr) return;
  switch (happening.kind) {
    case Kind::arrival:
      return add_step(changes, step);
    case Kind::creation:
      return create(changes, *step);
    case Kind::lapse:
      return lapse(changes, *step);
    case Kind::resumption:
      return resume(changes, *step);
    case Kind::return_to_queue:
      return return_to_queue(changes, *step);
    case Kind::end:
      if (may_end(*step)) return end(changes, *step, dice_.one_in(8) ? 1 : 0);
      future_.insert({changes.time() + kMinute, happening});
      return;
    case Kind::node_loss:
    case Kind::tick:
      return;
  }
}

void Simulation::create(Changes& changes, const Step& step) {
  const auto is_lost = [&](const Run& run) { return state_.allocation.nodes[run.node].lost; };
  if (any_of(step.progress.map, is_lost) || dice_.one_in(15)) return send_back(changes, step);
  start(changes, step, next_id_++, step.progress.map);
  const Micros time = changes.time();
  const int seconds = dice_.between(1, step.request.minutes > 0 ? step.request.minutes * 60 : 200);
  future_.insert({time + seconds * kSecond, {Happening::Kind::end, step.ticket}});
  for (int children = step.request.name == "parent" ? dice_.between(1, 3) : 0; children > 0; --children) {
    future_.insert({time + dice_.between(0, seconds) * kSecond, {Happening::Kind::arrival, step.ticket}});
  }
}

void Simulation::return_to_queue(Changes& changes, const Step& step) {
  Request request = step.request;
  request.owner.signed_in = true;
  request.demand.forced = request.demand.forced || dice_.one_in(3);
  arrive(changes, request, links_.at(step.ticket));
}

/// A node of `step`, if that has any. Never the job's last.
void Simulation::lose_node(Changes& changes, const Step* step) {
  const Allocation& allocation = state_.allocation;
  const bool has_nodes = step != nullptr && !step->progress.map.empty();
  const NodeIndex node =
      has_nodes ? step->progress.map.back().node : dice_.between(0, length(allocation.nodes) - 1);
  if (allocation.nodes[node].lost || allocation.lost_nodes().size() + 1 == allocation.nodes.size()) return;
  changes.lose_nodes({allocation.nodes[node].name});

  // Slurm ends the steps that run there, and with them the sruns in their tasks.
  std::vector<Ticket> victims;
  for (const auto& [ticket, other] : state_.steps) {
    const bool runs_there =
        other.progress.phase == Phase::running && contains(nodes_of(other.progress.map), node);
    if (runs_there || any_of(other.request.ancestors, [&](Ticket some) { return contains(victims, some); })) {
      victims.push_back(ticket);
    }
  }
  for (const Ticket ticket : victims) {
    if (const Step* victim = state_.find(ticket)) end(changes, *victim, 1);
  }
  // The ledger hears of it only from some srun.
  while (changes.entries().empty()) add_step(changes, nullptr);
}

void Simulation::follow_grant(Ticket ticket, Micros time) {
  using Kind = Happening::Kind;
  const bool is_stopped = dice_.one_in(15);
  const Micros delay = (is_stopped ? 1200 : dice_.between(1, 50)) * kMillisecond;
  future_.insert({time + delay, {is_stopped ? Kind::lapse : Kind::creation, ticket}});
  if (!dice_.one_in(60)) return;
  const Micros until_loss = dice_.one_in(2) ? delay / 2 : dice_.between(1, 200) * kSecond;
  future_.insert({time + until_loss, {Kind::node_loss, ticket}});
}

void Simulation::react(const Changes& changes) {
  using Kind = Happening::Kind;
  for (const auto& [event, step] : changes.entries()) {
    const auto later = [&, ticket = step.ticket](Micros delay, Kind kind) {
      future_.insert({changes.time() + delay, {kind, ticket}});
    };
    // An srun that is starting over takes up no grant.
    const bool is_away = !step.request.owner.signed_in;
    if (event == Event::ended) ended_.add(step);
    if (event == Event::lapsed) later(dice_.between(1, 30) * kSecond, Kind::resumption);
    if (event == Event::granted && !is_away) follow_grant(step.ticket, changes.time());
    if (event == Event::linked) later(kGatherTime, Kind::tick);
    if (event != Event::arrived) continue;
    if (is_away) {
      later(dice_.between(1, 100) * kMillisecond, Kind::return_to_queue);
      continue;
    }
    links_[step.ticket] = step.progress.links;
    if (dice_.one_in(30)) later(dice_.between(1, 60) * kSecond, Kind::end);  // Ctrl-C
    if (step.progress.links.empty()) continue;
    later(kGatherTime, Kind::tick);
    later(policy_.name_wait, Kind::tick);
  }
}

void Simulation::ask_for_part_of_a_node(Request& request) {
  request.exclusive = false;
  request.demand = {.memory_per_node = std::int64_t{1000} * dice_.between(0, 3)};
  if (dice_.one_in(2)) request.demand.gres_per_task = {{"gpu", 1}};
}

std::string Simulation::random_node() {
  return formatted("n{}", dice_.between(1, length(state_.allocation.nodes)));
}

GivenOptions Simulation::random_options() {
  GivenOptions given;
  const auto maybe = [&](int chances, const std::string& option, const std::vector<std::string>& values) {
    if (dice_.one_in(chances)) given[option] = {option, {values[dice_.between(0, length(values) - 1)]}};
  };
  given["show-map"] = {"show-map", {"yes"}};
  maybe(2, "node-exclusive", {"yes"});
  maybe(8, "share-with", {"any", "hub", "a", "parent"});
  maybe(4, "rank0", {random_node(), "batch", "most-cpus", "step:hub", "step:hub", "step:a"});
  maybe(5, "placement", {"pack", "pack", "spread", "like:a", "file:hosts"});
  maybe(8, "node-order", {random_node() + "," + random_node()});
  maybe(4, "queue-lane", {"x", "y", "y:2", "z:1"});
  maybe(7, "after-step", {"a", "b", "ok:a,b", "parent", "3"});
  return given;
}

SrunFlags Simulation::random_flags() {
  SrunFlags flags;
  const std::vector<std::string> names{"a", "b", "hub", "c", "parent"};
  flags.name = names[dice_.between(0, length(names) - 1)];
  flags.inherited_nodes = length(state_.allocation.nodes);
  flags.tasks_typed = !dice_.one_in(8);
  flags.tasks = flags.tasks_typed ? dice_.between(1, dice_.one_in(3) ? 12 : 2) : 0;
  if (dice_.one_in(4)) flags.min_nodes = flags.max_nodes = dice_.between(1, 3);
  flags.has_cpus_per_task = dice_.one_in(2);
  flags.demand.all_cpus = !flags.has_cpus_per_task;
  flags.demand.cpus_per_task = flags.has_cpus_per_task ? dice_.between(1, 2) : 1;
  flags.demand.overlap = dice_.one_in(10);
  flags.demand.all_gres = dice_.one_in(8);
  if (!flags.demand.all_gres && dice_.one_in(8)) flags.demand.gres_per_task = {{"gpu", 1}};
  if (dice_.one_in(6)) flags.demand.memory_per_node = std::int64_t{1000} * dice_.between(1, 4);
  if (dice_.one_in(10)) flags.node_list = {random_node()};
  if (dice_.one_in(10)) flags.excluded = {random_node()};
  if (dice_.one_in(6)) flags.nice = dice_.between(1, 3);
  if (dice_.one_in(3)) flags.minutes = dice_.between(1, 4);
  flags.plane = dice_.one_in(4) ? 1 : 0;
  return flags;
}

void Simulation::add_step(Changes& changes, const Step* parent) {
  try {
    GivenOptions given = random_options();
    SrunFlags flags = random_flags();
    if (sweep_ && !dice_.one_in(6)) {
      std::erase_if(given, [](const auto& option) { return option.first != "queue-lane"; });
      given["node-exclusive"] = {"node-exclusive", {dice_.one_in(8) ? "no" : "yes"}};
      const SrunFlags odd = std::exchange(flags, {});
      std::tie(flags.name, flags.inherited_nodes) = std::tie(odd.name, odd.inherited_nodes);
      flags.tasks_typed = true;
      flags.tasks = dice_.one_in(5) ? 6 : 1;
      flags.minutes = dice_.between(0, 1);
    }
    const Options options = parse_options(given);
    Request request = basic_request(options, flags);
    request.owner = {{"host", next_pid_++, 1}, true, ""};
    request.picker = Picker::queue;
    if (parent != nullptr) {
      request.ancestors = parent->request.ancestors;
      request.ancestors.insert(request.ancestors.begin(), parent->ticket);
    }
    const RankMap file{{dice_.between(0, flags.inherited_nodes - 1), 2}, {0, 1}};
    add_spec(request, options, flags, state_.allocation,
             options.placement == Placement::file ? file : RankMap{});
    auto links = options.links;
    if (options.placement == Placement::like) links.push_back({LinkKind::like, options.placement_source});
    if (is_crowded_ && !dice_.one_in(6)) ask_for_part_of_a_node(request);
    arrive(changes, request, links);
  } catch (const Error&) {
    return;  // srun would have refused these options.
  }
}

}  // namespace steplace
