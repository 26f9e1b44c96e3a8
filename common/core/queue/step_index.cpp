#include "common/core/queue/step_index.hpp"

namespace steplace {
namespace {

void mark(StepSet& set, const Step& step, int sign) {
  if (sign > 0) {
    set.insert(set.end(), &step);
  } else {
    set.erase(&step);
  }
}

template <typename Sets, typename Key>
void mark(Sets& sets, const Key& key, const Step& step, int sign) {
  const auto entry = sets.try_emplace(key).first;
  mark(entry->second, step, sign);
  if (entry->second.empty()) sets.erase(entry);
}

template <typename Key>
void count(std::map<Key, int>& counts, const Key& key, int sign) {
  const int now = counts[key] += sign;
  if (now == 0) counts.erase(key);
}

bool is_related(const Step& step) {
  return !step.progress.links.empty() || !step.request.ancestors.empty();
}

bool has_kind(const Step& step) {
  return step.waits() && step.request.picker == Picker::queue && !is_related(step) && !step.progress.paused &&
         !step.request.shares_with_any && step.progress.replay.empty();
}

WaiterKind kind_of(const Request& request) {
  return {request.exclusive, request.nice,   request.minutes, request.lane,
          request.lane_cap,  request.demand, request.spec};
}

/// Slurm does not count what the first five kinds have, and would let plain steps pass the last.
bool makes_plain_steps_queue(const Step& step) {
  return step.request.exclusive || step.has_link(LinkKind::join) || step.progress.crowds_in ||
         step.request.demand.forced || step.progress.has_chosen_gpus ||
         (step.waits() && step.request.picker == Picker::queue);
}

}  // namespace

bool is_counted_daemon(const Request& request) {
  return request.shares_with_any && request.picker == Picker::slurm && !request.demand.overlap;
}

const std::vector<Tenant>& StepIndex::tenants_of(NodeIndex node) const {
  static const std::vector<Tenant> kNone;
  return node < std::ssize(tenants) ? tenants[node] : kNone;
}

const StepSet* StepIndex::waiters_like(const Step& step) const {
  const auto kind = has_kind(step) ? waiters_by_kind.find(kind_of(step.request)) : waiters_by_kind.end();
  return kind == waiters_by_kind.end() ? nullptr : &kind->second;
}

void StepIndex::update(const Step& step, int sign) {
  const Progress& progress = step.progress;
  if (progress.id != kUnknown && sign > 0) by_id[progress.id] = &step;
  if (progress.id != kUnknown && sign < 0) by_id.erase(progress.id);
  mark(by_pid, step.request.owner.process.pid, step, sign);
  mark(by_name, step.request.name, step, sign);
  if (is_related(step)) mark(related, step, sign);
  if (makes_plain_steps_queue(step)) reasons_to_queue += sign;

  if (has_kind(step)) {
    mark(waiters_by_kind, kind_of(step.request), step, sign);
  } else if (step.waits()) {
    mark(other_waiters, step, sign);
  } else {
    if (progress.id == kUnknown) mark(uncreated, step, sign);
    if (progress.map.empty()) mark(unplaced, step, sign);
    update_nodes(step, sign);
  }
}

void StepIndex::update_nodes(const Step& step, int sign) {
  const Request& request = step.request;
  if (is_counted_daemon(request)) counted_daemons += sign;
  for (const Link& link : step.progress.links) {
    if (link.kind != LinkKind::share) continue;
    for (const Ticket guest : link.targets) count(invitations, guest, sign);
  }
  for (const Run& share : shares(step.progress.map)) {
    if (share.node >= std::ssize(tenants)) {
      tenants.resize(share.node + 1);
      holders.resize(share.node + 1);
    }
    if (sign > 0) {
      tenants[share.node].push_back({&step, share.tasks});
    } else {
      std::erase_if(tenants[share.node], [&](const Tenant& tenant) { return tenant.step == &step; });
    }
    if (request.shares_with_any) continue;
    if (request.exclusive) holders[share.node] += sign;
    count(lane_nodes[request.lane], share.node, sign);
  }
}

}  // namespace steplace
