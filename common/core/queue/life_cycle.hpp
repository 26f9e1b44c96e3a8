#pragma once

// The changes in the life of a step.

#include <optional>
#include <string>
#include <vector>

#include "common/core/queue/node_occupancy.hpp"
#include "common/core/queue/state.hpp"
#include "common/core/queue/step_name.hpp"

namespace steplace {

/// Whether plain steps must go through the queue now, rather than straight to Slurm.
inline bool queues_plain_steps(const State& state) {
  return state.index.reasons_to_queue > 0;
}

/// Enters a step. If the state has one of the same srun, or `known` is that step, this replaces its request
/// and keeps its progress.
Ticket arrive(Changes& changes, Request request, std::vector<Link> links = {}, const Step* known = nullptr);

/// `map` is empty if Slurm is to pick the nodes.
void grant(Changes& changes, const Step& step, const RankMap& map, NodeOccupancy::Sharing sharing);

/// The srun has seen its grant, and goes on to have the step created.
void claim(Changes& changes, const Step& step);

/// Takes back a grant that the srun is not using.
void lapse(Changes& changes, const Step& step);
void resume(Changes& changes, const Step& step);

/// Keeps the step's ticket and its links while its srun executes itself anew.
void send_back(Changes& changes, const Step& step);

/// Puts a granted step back in the queue, as Slurm has given its room to another.
void displace(Changes& changes, const Step& step);

/// Slurm has created the step.
void start(Changes& changes, const Step& step, int id, const RankMap& map);
void orphan(Changes& changes, const Step& step, int exit_status);
/// Its srun is leaving without knowing what became of the step. The coordinator will find out.
void abandon(Changes& changes, const Step& step, int exit_status);

/// Also refuses the waiters that cannot do without the step. `exit_status` may be `kUnknown`.
void end(Changes& changes, const Step& step, int exit_status, const std::string& refusal = "");
void refuse(Changes& changes, const Step& step, const std::string& refusal);

/// The refusal for a step whose `link` means `target`, which has ended; nothing if it can go on.
std::optional<std::string> broken_link(const Link& link, const Step& target, const std::string& label);

}  // namespace steplace
