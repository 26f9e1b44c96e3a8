#include "follower/affinity_enforcer.hpp"

#include "common/base/lists.hpp"
#include "common/binding/survey.hpp"
#include "common/core/request/launchers.hpp"
#include "follower/spread.hpp"

namespace steplace {
namespace {

/// A launcher that claims more ranks for one node than this is not believed.
constexpr int kMostLocalRanks = 8192;

/// Returns whether any thread had to be bound.
bool bind_into(const std::vector<Thread>& threads, const IdSet& cpus, bool all) {
  bool any = false;
  for (const Thread& thread : threads) {
    const IdSet own = parse_id_list(thread.cpus);
    if (all ? own != cpus : !is_within(own, cpus)) any = bind_thread(thread.id, cpus) || any;
  }
  return any;
}

/// Nothing if no thread had to be bound; else see `AffinityEnforcer::Moves`.
std::optional<std::string> carry_out(const Verdict& verdict, const ConfinedRank& tenant, const Rank& rank,
                                     const IdSet& area) {
  // Of a rank that goes back home, the threads that never left keep their own places.
  const bool all = verdict.moves && (verdict.home != tenant.home || is_within(tenant.cpus, verdict.home));
  if (!bind_into(rank.threads, verdict.home, all)) return std::nullopt;
  const bool has_escaped =
      tenant.home.empty() ? !is_within(area, tenant.cpus) : tenant.cpus != area && tenant.cpus != tenant.home;
  return has_escaped ? rank.cpus_allowed : "";
}

}  // namespace

std::vector<const Rank*> AffinityEnforcer::with_latecomers(const std::vector<const Rank*>& ranks) const {
  std::vector<const Rank*> all;
  for (auto first = ranks.begin(); first != ranks.end();) {
    const auto end = std::find_if(first, ranks.end(),
                                  [&](const Rank* rank) { return rank->launcher != (*first)->launcher; });
    const std::vector<const Rank*> launch(first, end);
    first = end;
    const int size = std::clamp(launch[0]->local_size, 0, kMostLocalRanks);
    const bool is_starting =
        any_of(launch, [&](const Rank* rank) { return is_own(*rank) && !homes_.contains(rank->root); });
    std::vector<const Rank*> places(is_starting ? size : 0);
    for (const Rank* rank : launch) {
      const bool has_place =
          rank->local_rank >= 0 && rank->local_rank < length(places) && places[rank->local_rank] == nullptr;
      (has_place ? places[rank->local_rank] : places.emplace_back()) = rank;
    }
    all.insert(all.end(), places.begin(), places.end());
  }
  return all;
}

ConfinedRank AffinityEnforcer::tenant_for(const Rank* rank) const {
  if (rank == nullptr) return {};
  ConfinedRank tenant{parse_id_list(rank->cpus_allowed), {}, rank->launcher != 0};
  if (!tenant.takes_share) {
    tenant.home =
        rank->cpus_at_launch.empty() ? area_ : common_to(parse_id_list(rank->cpus_at_launch), area_);
  } else if (const auto home = homes_.find(rank->root); home != homes_.end()) {
    tenant.home = home->second;
  }
  return tenant;
}

AffinityEnforcer::Moves AffinityEnforcer::keep_order(const std::vector<Rank>& ranks,
                                                     const ProcessTree& tree) {
  processes_.clear();
  for (const Thread& thread : tree.threads()) processes_.insert(thread.process);
  // An mpirun's ranks share the node with those of the job's other steps, which only a look at all shows.
  const bool has_launch = any_of(ranks, [](const Rank& rank) { return rank.launcher != 0; });
  const bool shares_the_job = any_of(ranks, [](const Rank& rank) { return rank.shares_the_job; });
  const ProcFiles proc;
  const std::vector<Rank> seen = has_launch ? find_ranks(proc, proc.own_processes(), setup_.node) : ranks;

  std::vector<const Rank*> movable;
  IdSet taken;
  for (const Rank& rank : seen) {
    if (rank.job != setup_.job) continue;
    if (is_own(rank) || (shares_the_job && rank.shares_the_job)) {
      movable.push_back(&rank);
    } else if (const IdSet cpus = parse_id_list(rank.cpus_allowed); !is_within(area_, cpus)) {
      add_all(taken, cpus);
    }
  }
  movable = with_latecomers(movable);
  std::vector<ConfinedRank> tenants;
  tenants.reserve(movable.size());
  for (const Rank* rank : movable) tenants.push_back(tenant_for(rank));
  const auto verdicts = find_homes(tenants, area_, taken, spread_over);

  Moves moves;
  IdSet placed;
  homes_.clear();
  for (std::size_t at = 0; at < movable.size(); ++at) {
    const Rank* rank = movable[at];
    if (rank == nullptr) continue;
    const IdSet& home = verdicts[at].home;
    if (is_own(*rank)) homes_[rank->root] = home;
    if (home.empty()) continue;
    for (const Thread& thread : rank->threads) placed.insert(thread.id);
    if (const auto origin = carry_out(verdicts[at], tenants[at], *rank, area_)) moves[rank->root] = *origin;
  }
  std::vector<Thread> others = tree.threads();
  // A launcher visits each CPU as it reads the topology, and its child is bound just before it becomes a
  // rank.
  std::erase_if(others, [&](const Thread& thread) {
    return placed.contains(thread.id) || is_launcher(thread.name) ||
           is_launcher(tree.name_of_parent(thread.process));
  });
  bind_into(others, area_, false);
  return moves;
}

}  // namespace steplace
