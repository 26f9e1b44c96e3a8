#include "common/core/queue/step.hpp"

#include "common/base/format.hpp"
#include "common/base/lists.hpp"

namespace steplace {

bool Step::overlaps() const {
  return request.demand.overlap || (request.picker == Picker::queue &&
                                    (request.shares_with_any || progress.crowds_in || request.demand.forced));
}

bool Step::descends_from(const Step& other) const {
  return contains(request.ancestors, other.ticket);
}

bool Step::has_link(LinkKind kind) const {
  return any_of(progress.links, [&](const Link& link) { return link.kind == kind; });
}

bool Step::links_to(LinkKind kind, Ticket other) const {
  return any_of(progress.links,
                [&](const Link& link) { return link.kind == kind && contains(link.targets, other); });
}

std::string label_of(const Step& step, std::uint32_t job) {
  const Request& request = step.request;
  if (step.progress.id != kUnknown) return formatted("{} ({})", full_id(job, step.progress.id), request.name);
  if (!request.name.empty()) return request.name;
  return formatted("[srun {} on {}]", request.owner.process.pid, request.owner.process.host);
}

}  // namespace steplace
