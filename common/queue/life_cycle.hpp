#pragma once

// The changes that a step's srun reports, or that others report for it. The scheduler makes all the rest.

#include <optional>
#include <string>
#include <vector>

#include "common/queue/state.hpp"
#include "common/queue/step_name.hpp"

namespace steplace {

/// Whether plain steps must go through the queue now, rather than straight to Slurm.
bool queues_plain_steps(const State& state);

/// Enters a step. If the ledger took one over for the same srun, this replaces its request and keeps its
/// progress.
Ticket arrive(Changes& changes, Request request, std::vector<Link> links = {});

/// The srun has seen its grant, and goes on to have the step created.
void claim(Changes& changes, const Step& step);

/// Takes back a grant that the srun is not using.
void lapse(Changes& changes, const Step& step);
void resume(Changes& changes, const Step& step);

/// Keeps the step's ticket and its links while its srun executes itself anew, and so loses its lock.
void send_back(Changes& changes, const Step& step);

/// Puts a granted step back in the queue, as Slurm has given its room to another.
void displace(Changes& changes, const Step& step);

/// Slurm has created the step.
void start(Changes& changes, const Step& step, int id, const RankMap& map);
void orphan(Changes& changes, const Step& step, int exit_status);
/// Its srun is leaving without knowing what became of the step. A patrol will find out.
void abandon(Changes& changes, const Step& step, int exit_status);

/// Also refuses the waiters that cannot do without the step. `exit_status` may be `kUnknown`.
void end(Changes& changes, const Step& step, int exit_status, const std::string& refusal = "");
void refuse(Changes& changes, const Step& step, const std::string& refusal);

/// The refusal for a step whose `link` means `target`, which has ended; nothing if it can go on.
std::optional<std::string> broken_link(const Link& link, const Step& target, const std::string& label);

}  // namespace steplace
