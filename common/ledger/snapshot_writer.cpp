#include <set>
#include <unordered_map>

#include "common/base/lists.hpp"
#include "common/ledger/snapshot_format.hpp"
#include "common/queue/reservation.hpp"

namespace steplace {
namespace {

using Sleeper = SleeperIndex::Sleeper;
using Hold = SleeperIndex::Hold;

constexpr std::int64_t kRoomToGrow = 32768;

/// Decides who sleeps, and writes the parts.
class Encoder {
 public:
  Encoder(const State& state, const SnapshotFile* source)
      : state_(&state), source_(source), wanted_(coupled_steps(state)) {
    const SleeperIndex& old = state.sleepers.index();
    head_.lanes = old.lanes;
    if (state.sleepers.count() > 0) head_.hosts = old.hosts;
    for (const auto& [ticket, step] : state.steps) {
      wanted_.insert(step.progress.hub);
      for (const Link& link : step.progress.links) wanted_.insert(link.targets.begin(), link.targets.end());
      if (step.request.shares_with_any) continue;
      for (const NodeIndex node : nodes_of(step.progress.map)) ++tenants_[node];
    }
  }

  std::string encode(std::int64_t offset) && {
    records_.reserve(source_ != nullptr ? source_->size + kRoomToGrow : 0);
    add_nodes();
    add_steps();
    head_.offset = offset;
    head_.records_end = records_.size();

    const Allocation& whole = state_->allocation;
    State small = *state_;
    small.steps = std::move(awake_);
    small.allocation = {whole.job,      whole.alias,      whole.submitted,
                        whole.restarts, whole.batch_host, whole.gpus_per_node};
    std::string head;
    append_binary(head, head_, small);
    const SnapshotPreface preface{head.size(), index_.sleepers.size(), index_.holds.size(),
                                  seal_of(head, index_)};
    head.insert(0, reinterpret_cast<const char*>(&preface), sizeof preface);
    head.append(bytes_of(index_.sleepers)).append(bytes_of(index_.holds));
    return std::move(records_.insert(0, head));
  }

 private:
  void add_nodes() {
    const NodeList& nodes = state_->allocation.nodes;
    if (nodes.is_stored() && source_ != nullptr) {
      const SnapshotHead& old = source_->head;
      std::tie(head_.node_kinds, head_.kind_runs, head_.node_blocks) =
          std::tie(old.node_kinds, old.kind_runs, old.node_blocks);
      return source_->copy_records(0, old.node_blocks.back(), records_);
    }
    std::map<std::string, std::uint32_t> kinds;
    std::vector<Node> block;
    head_.node_blocks = {0};
    for (const Node& node : nodes) {
      Node hardware = node;
      hardware.name = hardware.host_name = hardware.address = "";
      std::string key;
      append_binary(key, hardware);
      const auto [kind, is_new] = kinds.try_emplace(key, kinds.size());
      if (is_new) head_.node_kinds.push_back(hardware);
      auto& runs = head_.kind_runs;
      if (runs.empty() || runs[runs.size() - 2] != kind->second) runs.insert(runs.end(), {kind->second, 0});
      ++runs.back();
      block.push_back(node);
      if (block.size() < NodeList::kBlockSize && &node != &nodes.all().back()) continue;
      append_record(records_, std::exchange(block, {}));
      head_.node_blocks.push_back(records_.size());
    }
  }

  /// Those that were asleep and those that were not, together in order of ticket.
  void add_steps() {
    const Sleepers& sleepers = state_->sleepers;
    const SleeperIndex& old = sleepers.index();
    index_.sleepers.reserve(old.sleepers.size() + state_->steps.size());
    std::vector<int> new_place(old.sleepers.size(), -1);
    std::size_t at = 0;
    const auto carry_over_until = [&](Ticket ticket) {
      for (; at < old.sleepers.size() && old.sleepers[at].ticket < ticket; ++at) {
        if (sleepers.is_asleep(at)) new_place[at] = carry_over(at);
      }
      copy_pending();
    };
    for (const auto& [ticket, step] : state_->steps) {
      carry_over_until(ticket);
      add_awake(step);
    }
    carry_over_until(INT64_MAX);
    for (NodeIndex node = 0; node < length(old.holds); ++node) {
      if (const Hold* hold = sleepers.hold_on(node))
        (hold_on(node) = *hold).sleeper = new_place[hold->sleeper];
    }
  }

  int carry_over(std::size_t at) {
    const SleeperIndex& old = state_->sleepers.index();
    Sleeper sleeper = old.sleepers[at];
    if (sleeper.offset != pending_.second) {
      copy_pending();
      pending_.first = sleeper.offset;
    }
    pending_.second = source_->end_of(old.sleepers, at);
    sleeper.offset += records_.size() - pending_.first;
    if (sleeper.kind != 0) {
      std::uint32_t& kind = new_kinds_[sleeper.kind];
      if (kind == 0) kind = kind_for(source_->head.kinds[sleeper.kind - 1]).first;
      sleeper.kind = kind;
    }
    index_.sleepers.push_back(sleeper);
    return length(index_.sleepers) - 1;
  }

  /// Neighbouring records are fetched in one read.
  void copy_pending() {
    if (pending_.first != pending_.second) source_->copy_records(pending_.first, pending_.second, records_);
    pending_.first = pending_.second;
  }

  /// And whether it is new.
  std::pair<std::uint32_t, bool> kind_for(const std::string& asked) {
    const auto [kind, is_new] = kinds_.try_emplace(asked, kinds_.size() + 1);
    if (is_new) head_.kinds.push_back(asked);
    return {kind->second, is_new};
  }

  Hold& hold_on(NodeIndex node) {
    index_.holds.resize(state_->allocation.nodes.size());
    return index_.holds[node];
  }

  [[nodiscard]] bool may_sleep(const Step& step) const {
    const auto& [ticket, request, progress] = step;
    if (ticket > UINT32_MAX || wanted_.contains(ticket) || !request.ancestors.empty() ||
        !progress.links.empty() || !progress.replay.empty() || request.shares_with_any ||
        request.picker != Picker::queue || !request.owner.signed_in) {
      return false;
    }
    if (step.waits())
      return !progress.paused && progress.first_at == kUnknown && progress.eldest_at == kUnknown;
    return request.exclusive && progress.phase == Phase::running && !progress.crowds_in &&
           !progress.map.empty() && head_.lanes.size() < UINT16_MAX &&
           all_of(shares(progress.map), [&](const Run& share) {
             return share.tasks <= UINT16_MAX && tenants_.at(share.node) == 1 &&
                    state_->sleepers.hold_on(share.node) == nullptr;
           });
  }

  void add_awake(const Step& step) {
    if (!may_sleep(step)) {
      awake_.emplace(step.ticket, step);
      return;
    }
    const Request& request = step.request;
    Sleeper sleeper{static_cast<std::uint32_t>(step.ticket),
                    static_cast<std::uint32_t>(records_.size()),
                    step.progress.id,
                    request.owner.process.pid,
                    hash_of_name(request.name),
                    0};
    bool is_first_of_kind = false;
    if (step.waits()) {
      std::string asked;
      append_binary(asked, request.exclusive, request.minutes, request.nice, request.lane, request.lane_cap,
                    request.demand, request.wish);
      std::tie(sleeper.kind, is_first_of_kind) = kind_for(asked);
    } else {
      add_once(head_.lanes, request.lane);
      const auto lane = std::find(head_.lanes.begin(), head_.lanes.end(), request.lane) - head_.lanes.begin();
      for (const Run& share : shares(step.progress.map)) {
        hold_on(share.node) = {length(index_.sleepers), static_cast<std::uint16_t>(share.tasks),
                               static_cast<std::uint16_t>(lane), step.progress.granted_at};
      }
    }
    index_.sleepers.push_back(sleeper);
    add_once(head_.hosts, request.owner.process.host);
    if (is_first_of_kind) {
      awake_.emplace(step.ticket, step);
    } else {
      append_record(records_, step);
    }
  }

  const State* state_;
  const SnapshotFile* source_;
  /// Those that another step names.
  std::set<Ticket> wanted_;
  std::unordered_map<NodeIndex, int> tenants_;
  std::unordered_map<std::string, std::uint32_t> kinds_;
  std::unordered_map<std::uint32_t, std::uint32_t> new_kinds_;
  /// The old records that are yet to be copied.
  std::pair<std::uint32_t, std::uint32_t> pending_;
  SnapshotHead head_;
  SleeperIndex index_;
  std::map<Ticket, Step> awake_;
  std::string records_;
};

}  // namespace

std::string encode_snapshot(const State& state, std::int64_t offset, const SnapshotFile* source) {
  if (source == nullptr) state.wake_all();
  return Encoder(state, source).encode(offset);
}

}  // namespace steplace
