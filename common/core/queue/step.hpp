#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/process.hpp"
#include "common/core/placement/demand.hpp"
#include "common/core/placement/spec.hpp"
#include "common/core/step_id.hpp"

namespace steplace {

/// A step's number in its ledger, in order of arrival, from 1. Slurm gives a step its id only once it is
/// created.
using Ticket = std::int64_t;
inline constexpr Ticket kNobody = 0;

/// The srun behind a step.
struct Owner {
  Process process;
  /// False for a step that was taken over from the controller, and while its srun starts over.
  bool signed_in = false;
  /// Tells apart the sruns that have one pid in different containers. Empty if the srun has never spoken.
  std::string token;

  [[nodiscard]] bool is(const Owner& other) const {
    return process.is(other.process) && (token == other.token || token.empty() || other.token.empty());
  }
  bool operator==(const Owner&) const = default;
};

/// Who picks a step's nodes.
enum class Picker {
  queue,            ///< we do
  slurm,            ///< Slurm does, at once
  slurm_when_calm,  ///< Slurm does, for a step that we cannot steer; it queues for all nodes to be unheld
};

/// What a step asks for. It never changes.
struct Request {
  std::string name;
  /// A hash of what it runs, by which a retry is known. Empty if the ledger never heard from its srun.
  std::string command;
  Owner owner;
  /// The step whose task started this srun, then that one's, and so on.
  std::vector<Ticket> ancestors;
  /// Whether the step has one of our options.
  bool opted_in = false;
  Picker picker = Picker::slurm;
  bool exclusive = false;
  bool shares_with_any = false;
  std::string lane;
  /// 0 for no cap.
  int lane_cap = 0;
  int nice = 0;
  /// --time; 0 for no limit.
  int minutes = 0;
  Demand demand;
  PlacementSpec spec;

  bool operator==(const Request&) const = default;
};

enum class LinkKind { share, join, like, after, after_ok };

/// A step's mention of other steps.
struct Link {
  LinkKind kind = LinkKind::share;
  /// As the user wrote it.
  std::string name;
  /// The steps that it has been found to mean.
  std::vector<Ticket> targets;
  /// Whether the ended steps have been searched for it.
  bool searched = false;
  bool resolved = false;
  /// For --after-step with a name: when the last of its targets ended, and when a step of that name last
  /// failed.
  Micros last_end = 0;
  Micros last_failure = 0;

  /// Whether the step waits for its targets to end.
  [[nodiscard]] bool is_dependency() const { return kind == LinkKind::after || kind == LinkKind::after_ok; }
  bool operator==(const Link&) const = default;
};

enum class Phase {
  waiting,
  granted,   ///< it has nodes, but its srun has yet to notice
  starting,  ///< its srun is having it created
  running,
  orphaned,  ///< its srun is gone, but the step is not
  ended,
};

inline constexpr int kUnknown = -1;

/// What has become of a step so far.
struct Progress {
  Phase phase = Phase::waiting;
  /// Slurm's id within the job.
  int id = kUnknown;
  /// Empty until the step has nodes, or while Slurm is picking them.
  RankMap map;
  std::vector<Link> links;
  /// For a joiner: the step that all its fellows have joined, and the node of that step's rank 0.
  Ticket hub = kNobody;
  NodeIndex meeting_node = kUnknown;
  /// For `like:`, the map to repeat. For a displaced step, the one that its srun is asking Slurm for.
  RankMap replay;
  /// Slurm has given its CPUs, memory or GRES to another step first. It waits again, while its srun goes on
  /// asking.
  bool displaced = false;
  /// Whether it shares a node with a relative or a partner, which Slurm would make it wait for, or with a
  /// step whose GPUs Slurm does not count.
  bool crowds_in = false;
  /// Whether we choose its GPUs. See gpus.hpp.
  bool has_chosen_gpus = false;
  /// Its srun did not take up a grant. It keeps its place, but gets nothing until that srun speaks again.
  bool paused = false;
  /// `State::nodes_granted` when the step first blocked the queue, became its longest waiter, and got nodes.
  std::int64_t nodes_granted_when_first = kUnknown;
  std::int64_t nodes_granted_when_eldest = kUnknown;
  std::int64_t nodes_granted_before = kUnknown;
  Micros arrived = 0;
  Micros granted = 0;
  Micros started = 0;
  Micros ended = 0;
  /// srun's. Unknown if that was killed, or if the step lost tasks with a node.
  int exit_status = kUnknown;
  /// Why the queue refused the step.
  std::string refusal;
  /// Nodes that the job was found to have lost just before this event. It is news of the job, not of the
  /// step.
  std::vector<std::string> lost_nodes;

  bool operator==(const Progress&) const = default;
};

struct Step {
  Ticket ticket = kNobody;
  Request request;
  Progress progress;

  [[nodiscard]] bool waits() const { return progress.phase == Phase::waiting; }
  [[nodiscard]] bool has_succeeded() const { return progress.exit_status == 0; }
  /// Whether it has --overlap, the user's or ours, so that Slurm counts none of its resources. Whether an
  /// exclusive step has is up to its srun.
  [[nodiscard]] bool overlaps() const;
  [[nodiscard]] bool descends_from(const Step& other) const;
  /// Whether it is to repeat a map that is not known yet.
  [[nodiscard]] bool lacks_map() const { return has_link(LinkKind::like) && progress.replay.empty(); }
  [[nodiscard]] bool has_link(LinkKind kind) const;
  [[nodiscard]] bool links_to(LinkKind kind, Ticket other) const;
  bool operator==(const Step&) const = default;
};

/// "42.3 (sim)", or "sim" before the step is created.
std::string label_of(const Step& step, std::uint32_t job);

}  // namespace steplace
