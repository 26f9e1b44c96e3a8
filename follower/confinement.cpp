#include "follower/confinement.hpp"

#include "common/base/lists.hpp"

namespace steplace {
namespace {

class Housing {
 public:
  Housing(const std::vector<ConfinedRank>& tenants, const IdSet& area, const IdSet& taken)
      : tenants_(&tenants),
        area_(&area),
        taken_(taken),
        fixed_(taken),
        verdicts_(tenants.size()),
        settled_(tenants.size()) {}

  std::vector<Verdict> settle(const Spread& spread) && {
    // Those that are at home come first, so that it is the intruder that has to move.
    for (const auto step :
         {&Housing::stay_at_home, &Housing::stay_within_home, &Housing::stay_apart, &Housing::go_home}) {
      for (std::size_t at = 0; at < verdicts_.size(); ++at) {
        if (!settled_[at]) settled_[at] = (this->*step)((*tenants_)[at], verdicts_[at]);
      }
    }
    share_out(spread);
    return std::move(verdicts_);
  }

 private:
  /// Each of these four settles a tenant, or returns false.
  bool stay_at_home(const ConfinedRank& tenant, Verdict& verdict) {
    if (tenant.home.empty() || tenant.cpus != tenant.home) return false;
    return take(tenant, verdict.home = tenant.home);
  }

  bool stay_within_home(const ConfinedRank& tenant, Verdict& verdict) {
    if (tenant.cpus.empty() || !is_within(tenant.cpus, tenant.home)) return false;
    // srun may bind several tasks to one socket, or to nothing, and each may then pick a part of that.
    if (meet(tenant.cpus, tenant.takes_share ? taken_ : picked_)) return false;
    add_all(picked_, tenant.cpus);
    return take(tenant, verdict.home = tenant.home);
  }

  bool stay_apart(const ConfinedRank& tenant, Verdict& /*verdict*/) {
    const IdSet& cpus = tenant.cpus;
    if (cpus.empty() || cpus == *area_ || !is_within(cpus, *area_) || meet(cpus, taken_) ||
        meet(cpus, picked_)) {
      return false;
    }
    for (std::size_t at = 0; at < verdicts_.size(); ++at) {
      const ConfinedRank& other = (*tenants_)[at];
      if (!settled_[at] && &other != &tenant && other.cpus != *area_ && meet(cpus, other.cpus)) return false;
    }
    return take(tenant, cpus);
  }

  bool go_home(const ConfinedRank& tenant, Verdict& verdict) {
    IdSet home = common_to(tenant.home, *area_);
    if (tenant.takes_share) home = without(home, taken_);
    if (!tenant.takes_share && home.empty()) home = *area_;
    verdict = {home, true};
    return !home.empty() && take(tenant, home);
  }

  bool take(const ConfinedRank& tenant, const IdSet& cpus) {
    if (tenant.takes_share || cpus != *area_) add_all(taken_, cpus);
    if (!tenant.takes_share && cpus != *area_) add_all(fixed_, cpus);
    return true;
  }

  void share_out(const Spread& spread) {
    std::vector<std::size_t> homeless;
    std::vector<std::size_t> with_shares;
    std::vector<std::size_t> all;
    IdSet free = without(*area_, taken_);
    IdSet ours = free;
    for (std::size_t at = 0; at < verdicts_.size(); ++at) {
      if (!(*tenants_)[at].takes_share) continue;
      all.push_back(at);
      if (!settled_[at]) homeless.push_back(at);
      if (!settled_[at] || !verdicts_[at].home.empty()) with_shares.push_back(at);
      add_all(ours, verdicts_[at].home);
    }
    const auto deal = [&](const IdSet& cpus, const std::vector<std::size_t>& tenants) {
      const auto shares = spread(cpus, length(tenants));
      for (std::size_t at = 0; at < tenants.size(); ++at) {
        Verdict& verdict = verdicts_[tenants[at]];
        verdict = {shares.at(at), verdict.moves || shares.at(at) != verdict.home};
      }
    };
    if (homeless.empty()) return;
    // Moving a running rank parts it from its memory, so the newcomers make do with half of an even share.
    const bool is_fair = 2 * free.size() * with_shares.size() > ours.size() * homeless.size();
    if (free.size() >= homeless.size() && is_fair) return deal(free, homeless);
    if (ours.size() >= with_shares.size()) return deal(ours, with_shares);
    const IdSet unfixed = without(*area_, fixed_);
    deal(unfixed.size() >= all.size() ? unfixed : *area_, all);
  }

  const std::vector<ConfinedRank>* tenants_;
  const IdSet* area_;
  IdSet taken_;
  /// The part of that which cannot be shared out anew.
  IdSet fixed_;
  /// What tenants have picked from within their homes.
  IdSet picked_;
  std::vector<Verdict> verdicts_;
  std::vector<bool> settled_;
};

}  // namespace

std::vector<Verdict> find_homes(const std::vector<ConfinedRank>& tenants, const IdSet& area,
                                const IdSet& taken, const Spread& spread) {
  return Housing(tenants, area, taken).settle(spread);
}

}  // namespace steplace
