#include "common/ledger/snapshot.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <numeric>
#include <set>
#include <unordered_map>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/ledger/binary_record.hpp"
#include "common/queue/reservation.hpp"

namespace steplace {
namespace {

using Sleeper = SleeperIndex::Sleeper;
using Hold = SleeperIndex::Hold;
using Seal = std::size_t;

/// Up to this size, one read fetches all of a snapshot.
constexpr std::int64_t kFirstRead = 32768;

/// The sizes of what follows it: the head, the sleepers, the holds, and then the records.
struct Preface {
  std::uint64_t head;
  std::uint64_t sleepers;
  std::uint64_t holds;
  Seal seal;
};

/// Besides the state's own fields.
struct Head {
  std::int64_t offset = 0;
  std::vector<Node> node_kinds;
  /// Runs of nodes: a kind, and how many have it.
  std::vector<std::uint32_t> kind_runs;
  /// Where each block of nodes begins among the records, and where the last one ends.
  std::vector<std::uint32_t> node_blocks;
  std::uint32_t records_end = 0;
  std::vector<std::string> lanes;
  std::vector<std::string> hosts;
  /// What the waiters of each kind ask for, encoded.
  std::vector<std::string> kinds;

  template <typename Archive>
  void serialize(Archive& archive) {
    archive(offset, node_kinds, kind_runs, node_blocks, records_end, lanes, hosts, kinds);
  }
};

template <typename... Records>
std::string field_names() {
  std::string names;
  (for_each_field<Records>([&](const char* name, auto /*member*/) { names += name; }), ...);
  return names;
}

template <typename Item>
std::string_view bytes_of(const std::vector<Item>& table) {
  return {reinterpret_cast<const char*>(table.data()), table.size() * sizeof(Item)};
}

/// Fits only these bytes, and only a build with the same fields.
Seal seal_of(std::string_view head, const SleeperIndex& index) {
  const std::string build =
      STEPLACE_VERSION " sleepers" + field_names<State, Allocation, Node, Resources, Lane, Step, Request,
                                                 Owner, Process, Demand, Wish, Progress, Link>();
  Seal seal = 0;
  for (const std::string_view part :
       {std::string_view(build), head, bytes_of(index.sleepers), bytes_of(index.holds)}) {
    seal = seal * 31 + std::hash<std::string_view>()(part);
  }
  return seal;
}

template <typename Value>
void append_record(std::string& records, const Value& value) {
  const std::size_t start = records.size();
  append_binary(records, value);
  const auto seal =
      static_cast<std::uint32_t>(std::hash<std::string_view>()(std::string_view(records).substr(start)));
  records.append(reinterpret_cast<const char*>(&seal), sizeof seal);
}

}  // namespace

class SnapshotFile {
 public:
  SnapshotFile(std::optional<File> file, std::string start, std::int64_t bytes)
      : size(bytes), file_(std::move(file)), start_(std::move(start)) {}

  void read(std::uint64_t offset, void* into, std::uint64_t count) const {
    if (offset + count <= start_.size()) {
      if (count > 0) std::memcpy(into, start_.data() + offset, count);
    } else if (!file_ || pread(file_->descriptor(), into, count, static_cast<off_t>(offset)) !=
                             static_cast<ssize_t>(count)) {
      throw DamagedSnapshot();
    }
  }

  /// Adds the bytes between two offsets among the records.
  void copy_records(std::uint32_t from, std::uint32_t to, std::string& into) const {
    into.resize(into.size() + to - from);
    read(records + from, into.data() + into.size() - (to - from), to - from);
  }

  template <typename Value>
  [[nodiscard]] Value record(std::uint32_t from, std::uint32_t to) const {
    std::string bytes;
    copy_records(from, to, bytes);
    std::uint32_t seal = 0;
    if (bytes.size() < sizeof seal) throw DamagedSnapshot();
    const std::string_view body(bytes.data(), bytes.size() - sizeof seal);
    std::memcpy(&seal, bytes.data() + body.size(), sizeof seal);
    if (seal != static_cast<std::uint32_t>(std::hash<std::string_view>()(body))) throw DamagedSnapshot();
    Value value;
    from_binary(body, value);
    return value;
  }

  [[nodiscard]] std::uint32_t end_of(const std::vector<Sleeper>& sleepers, std::size_t at) const {
    return at + 1 < sleepers.size() ? sleepers[at + 1].offset : head.records_end;
  }

  std::int64_t size;
  Head head;
  /// Where the records begin.
  std::uint64_t records = 0;

 private:
  std::optional<File> file_;
  std::string start_;
};

namespace {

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
    records_.reserve(source_ != nullptr ? source_->size + kFirstRead : 0);
    add_nodes();
    add_steps();
    head_.offset = offset;
    head_.records_end = records_.size();

    const Allocation& whole = state_->allocation;
    State small = *state_;
    small.steps = std::move(awake_);
    small.allocation = {whole.job, whole.alias, whole.submitted, whole.restarts, whole.batch_host, {}};
    std::string head;
    append_binary(head, head_, small);
    const Preface preface{head.size(), index_.sleepers.size(), index_.holds.size(), seal_of(head, index_)};
    head.insert(0, reinterpret_cast<const char*>(&preface), sizeof preface);
    head.append(bytes_of(index_.sleepers)).append(bytes_of(index_.holds));
    return std::move(records_.insert(0, head));
  }

 private:
  void add_nodes() {
    const NodeList& nodes = state_->allocation.nodes;
    if (nodes.is_stored() && source_ != nullptr) {
      const Head& old = source_->head;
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
        !progress.links.empty() || request.shares_with_any || request.picker != Picker::queue ||
        !request.owner.signed_in) {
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
    if (!may_sleep(step)) return static_cast<void>(awake_.emplace(step.ticket, step));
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
    is_first_of_kind ? static_cast<void>(awake_.emplace(step.ticket, step)) : append_record(records_, step);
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
  Head head_;
  SleeperIndex index_;
  std::map<Ticket, Step> awake_;
  std::string records_;
};

std::optional<Snapshot> open_snapshot(const std::shared_ptr<SnapshotFile>& file) try {
  Preface preface{};
  file->read(0, &preface, sizeof preface);
  if (std::max({preface.head, preface.sleepers * sizeof(Sleeper), preface.holds * sizeof(Hold),
                preface.sleepers, preface.holds}) > static_cast<std::uint64_t>(file->size)) {
    return std::nullopt;
  }
  const auto index = std::make_shared<SleeperIndex>();
  std::string head;
  file->records = sizeof preface;
  const auto read_next = [&](auto& table, std::uint64_t count) {
    table.resize(count);
    file->read(file->records, table.data(), count * sizeof table[0]);
    file->records += count * sizeof table[0];
  };
  read_next(head, preface.head);
  read_next(index->sleepers, preface.sleepers);
  read_next(index->holds, preface.holds);
  if (preface.seal != seal_of(head, *index)) return std::nullopt;

  Snapshot snapshot{.size = file->size, .file = file};
  State& state = snapshot.state;
  from_binary(head, file->head, state);
  snapshot.offset = file->head.offset;
  std::vector<std::uint32_t> kind_of;
  const auto& runs = file->head.kind_runs;
  for (std::size_t at = 0; at < runs.size(); at += 2) kind_of.insert(kind_of.end(), runs[at + 1], runs[at]);
  state.allocation.nodes = {file->head.node_kinds, std::move(kind_of), [file](std::size_t block) {
                              return file->record<std::vector<Node>>(file->head.node_blocks[block],
                                                                     file->head.node_blocks[block + 1]);
                            }};
  index->lanes = file->head.lanes;
  index->hosts = file->head.hosts;
  index->load = [file, sleepers = &index->sleepers](std::size_t at) {
    return file->record<Step>((*sleepers)[at].offset, file->end_of(*sleepers, at));
  };
  std::vector<bool> asleep(index->sleepers.size(), true);
  const Sleepers all(index, {});
  for (const auto& [ticket, step] : state.steps) {
    if (const auto place = all.place_of(ticket)) asleep[*place] = false;
  }
  state.sleepers = {index, std::move(asleep)};
  return snapshot;
} catch (const DamagedSnapshot&) {
  return std::nullopt;
}

}  // namespace

std::string encode_snapshot(const State& state, std::int64_t offset, const SnapshotFile* source) {
  if (source == nullptr) state.wake_all();
  return Encoder(state, source).encode(offset);
}

std::optional<Snapshot> read_snapshot(const std::string& path, bool whole) try {
  auto file = File::find(path, O_RDONLY);
  if (!file) return std::nullopt;
  std::string start = file->read(0, whole ? INT64_MAX : kFirstRead);
  if (whole || std::ssize(start) < kFirstRead) return decode_snapshot(std::move(start));
  const std::int64_t size = file->size();
  return open_snapshot(std::make_shared<SnapshotFile>(std::move(file), std::move(start), size));
} catch (const Error&) {
  return std::nullopt;
}

std::optional<Snapshot> decode_snapshot(std::string bytes) {
  const auto size = std::ssize(bytes);
  return open_snapshot(std::make_shared<SnapshotFile>(std::nullopt, std::move(bytes), size));
}

}  // namespace steplace
