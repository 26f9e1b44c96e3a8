#include "common/core/queue/sharing_claim.hpp"

#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

/// What a step's ancestors have agreed to holds for it too.
bool lets_in(const SharingClaim& host, const SharingClaim& guest) {
  const auto is_partner = [&](int id) { return contains(host.partners, id); };
  return contains(guest.ancestors, host.step) || is_partner(guest.step) ||
         any_of(guest.ancestors, is_partner);
}

std::string id_list(const std::vector<int>& ids) {
  std::string text;
  for (const int id : ids) text += formatted("{}{}", text.empty() ? "" : ",", id);
  return text;
}

std::vector<int> parse_ids(std::string_view text) {
  std::vector<int> ids;
  for (const auto& piece : split(text, ",")) {
    if (const auto id = parse_int(piece); id && *id >= 0) ids.push_back(*id);
  }
  return ids;
}

bool may_share(const SharingClaim& one, const SharingClaim& other) {
  // The components of a heterogeneous step have one id.
  return !need_consent_to_share(one, other) || one.step == other.step || lets_in(one, other) ||
         lets_in(other, one);
}

}  // namespace

std::optional<SharingClaim> find_rival(SharingClaim newcomer, const std::vector<SharingClaim>& tenants) {
  for (const SharingClaim& tenant : tenants) {
    if (!contains(newcomer.ancestors, tenant.step)) continue;
    newcomer.partners.insert(newcomer.partners.end(), tenant.partners.begin(), tenant.partners.end());
  }
  for (const SharingClaim& tenant : tenants) {
    if (!may_share(newcomer, tenant)) return tenant;
  }
  return std::nullopt;
}

std::string encode_claim(const SharingClaim& claim) {
  return formatted("{}.{}:{}{}:{}:{};", claim.job, claim.step, claim.exclusive ? "x" : "",
                   claim.shares_with_any ? "a" : "", id_list(claim.ancestors), id_list(claim.partners));
}

std::optional<SharingClaim> find_claim(std::string_view text, std::uint32_t job, int step) {
  const std::string head = formatted("{}.{}:", job, step);
  for (const auto& item : split(text, ";")) {
    if (!item.starts_with(head)) continue;
    const std::string_view fields = std::string_view(item).substr(head.size());
    const auto first = fields.find(':');
    const auto last = fields.rfind(':');
    if (first == last) continue;
    const auto flags = fields.substr(0, first);
    return SharingClaim{job,
                        step,
                        contains(flags, 'x'),
                        contains(flags, 'a'),
                        parse_ids(fields.substr(first + 1, last - first - 1)),
                        parse_ids(fields.substr(last + 1))};
  }
  return std::nullopt;
}

}  // namespace steplace
