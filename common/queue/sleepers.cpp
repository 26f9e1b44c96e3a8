#include "common/queue/sleepers.hpp"

#include <algorithm>

namespace steplace {

std::uint32_t hash_of_name(const std::string& name) {
  return static_cast<std::uint32_t>(std::hash<std::string>()(name));
}

Sleepers::Sleepers() : index_(std::make_shared<const SleeperIndex>()) {}

std::size_t Sleepers::count() const {
  return std::count(asleep_.begin(), asleep_.end(), true);
}

std::optional<std::size_t> Sleepers::place_of(Ticket ticket) const {
  const auto& all = index_->sleepers;
  const auto found =
      std::partition_point(all.begin(), all.end(), [&](const Sleeper& some) { return some.ticket < ticket; });
  return found != all.end() && found->ticket == ticket ? std::optional<std::size_t>(found - all.begin())
                                                       : std::nullopt;
}

std::optional<std::size_t> Sleepers::next_alike(Ticket ticket) const {
  const auto& all = index_->sleepers;
  const auto place = place_of(ticket);
  if (!place || all[*place].kind == 0) return std::nullopt;
  for (std::size_t at = *place + 1; at < all.size(); ++at) {
    if (all[at].kind == all[*place].kind) return at;
  }
  return std::nullopt;
}

Step Sleepers::wake(std::size_t at) {
  Step step = index_->load(at);
  asleep_[at] = false;
  return step;
}

}  // namespace steplace
