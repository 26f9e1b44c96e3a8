#pragma once

// What sruns and commands say to a job's coordinator, and what it answers: a line of JSON each.
// A client has one request open at a time. `Busy` may come before the answer, and `Poke` at any time.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/core/queue/gpus.hpp"
#include "common/core/queue/sharing_claim.hpp"
#include "common/core/queue/step.hpp"
#include "common/core/request/options.hpp"
#include "common/core/request/srun_flags.hpp"

namespace steplace {

/// Above the largest placement file, with its line ends spelled out.
inline constexpr std::size_t kLongestMessage = std::size_t{400} << 20;

/// The batch script, task or shell above an srun of the job.
struct Script {
  Process process;
  /// What it was told of the job, which differs after a requeue or a resize.
  std::string facts;
};

/// All that an srun knows of its step. The coordinator makes a `Request` of it.
struct StepSubmission {
  Options options;
  SrunFlags flags;
  Owner owner;
  /// The ids of the steps that srun runs inside, the nearest first.
  std::vector<int> enclosing;
  /// Whether the nearest of those has been through this queue.
  bool is_nested = false;
  /// Nothing for an srun outside the job.
  std::optional<Script> script;
  /// The text of --placement=file:.
  std::string host_file;
  /// Why srun knows already that the step must be refused.
  std::optional<std::string> fault;
  /// A step that cannot be steered goes to Slurm; after a restart, only once no node is held.
  bool is_steerable = false;
  bool is_restarted = false;
};

namespace request {

/// Enters a step that is yet to be created. Answered by `Grant`, `Queued`, `Refusal`, or for a dry run
/// `Preview`.
struct Submit {
  StepSubmission step;
  /// From an srun that has lost its connection: when it first arrived, and the nodes if it has them.
  std::optional<Micros> arrived;
  std::optional<NamedMap> granted;
};

/// From a waiter. Answered by `Grant` or `Queued`.
struct Claim {};

/// From a waiter. Answered by `Explanation`.
struct Explain {};

/// From an srun whose step Slurm holds back. Answered by `Explanation`.
struct Pending {
  /// Whether srun has been put off, and is not asking at the moment.
  bool is_asleep = false;
};

/// Slurm has created the step. Answered by `Launch` or `Conflict`.
struct Created {
  StepSubmission step;
  int id = 0;
  NamedMap map;
  /// From an srun that has lost its connection since: `Launch::run`.
  std::optional<std::string> launched_in;
  bool takes_notices = false;
};

/// srun is about to execute itself anew, and its step keeps its place. Answered by `Done`.
struct StartOver {};

/// srun is exiting. Answered by `Done`.
struct Leave {
  Owner owner;
  int id = kUnknown;
  int exit_status = 0;
  /// False for an srun whose job ends with it.
  bool job_goes_on = true;
  /// Whether srun failed to create the step on the nodes that we picked.
  bool failed_to_create = false;
  /// Whether srun has logged anything since the launch, as it does when a node fails.
  bool may_have_lost_tasks = false;
  /// Whether we have stopped srun from asking for the step, so that it starts over.
  bool is_called_off = false;
  bool has_queued = false;
  /// False under --immediate.
  bool is_patient = true;
  /// For a step from before the queue: see `Request::command`.
  std::string command;
};

/// The answer to a `Poke` from an srun that does not wait. It gets none itself.
struct Alive {};

/// From a command. Answered by `JobFacts`, a `StepFacts` for each step, and `Done`.
struct View {};

}  // namespace request

namespace answer {

struct Queued {
  Micros arrived = 0;
};

struct Grant {
  Step step;
  /// The names of its nodes, rank by rank.
  NamedMap map;
  /// See `State::opted_in`.
  bool job_opted_in = false;
  /// If we choose its GPUs: how many the job has on each of its nodes at least, and the most that it takes of
  /// one.
  Gres jobs_gpus;
  int most_gpus = 0;
};

struct Preview {
  std::vector<std::string> lines;
};

/// It may also come unasked, to a waiter.
struct Refusal {
  std::string cause;
};

/// The queue cannot serve the request. A step that asks nothing of it goes on without.
struct Failure {
  std::string cause;
};

struct Explanation {
  /// See `Reason`.
  std::string summary;
  std::string sentence;
  bool is_brief = false;
  /// For a pending step: whether no step that the queue knows is in its way, and whether Slurm has none
  /// either.
  bool is_unblocked = false;
  bool is_clear = false;
};

struct Launch {
  /// Tells this run of the job from others.
  std::string run;
  /// Nothing if no history is kept.
  std::optional<std::string> ledger_folder;
  std::map<std::string, std::string> variables;
  SharingClaim claim;
  std::vector<std::string> map_lines;
  bool job_has_gpus = false;
  /// Empty unless we choose its GPUs.
  std::vector<GpuShare> gpu_shares;
  /// For the user.
  std::optional<std::string> notice;
};

/// The step may not run on the nodes that Slurm has given it.
struct Conflict {
  std::string cause;
};

struct Done {
  /// After `Leave`: the failure was not the step's own, and it has kept its place.
  std::optional<std::string> cause_to_start_over;
};

struct JobFacts {
  Allocation allocation;
  /// By the coordinator's clock.
  Micros time = 0;
  Ticket first = kNobody;
  Ticket last_ticket = kNobody;
  std::optional<std::string> ledger_folder;
};

/// A live step, or an ended one that readers of the ledger may not see yet.
struct StepFacts {
  Step step;
};

/// The answer may take a while.
struct Busy {
  std::string waits_for;
  /// The coordinator's. A client that connected before it ran sees another on its socket.
  std::optional<Process> process;
};

/// A waiter has a grant to claim. Any other srun is to show that it is not stopped.
struct Poke {};

}  // namespace answer

using ToCoordinator =
    std::variant<request::Submit, request::Claim, request::Explain, request::Pending, request::Created,
                 request::StartOver, request::Leave, request::Alive, request::View>;
using FromCoordinator =
    std::variant<answer::Queued, answer::Grant, answer::Preview, answer::Refusal, answer::Failure,
                 answer::Explanation, answer::Launch, answer::Conflict, answer::Done, answer::JobFacts,
                 answer::StepFacts, answer::Busy, answer::Poke>;

/// With the line's end.
std::string encode(const ToCoordinator& message);
std::string encode(const FromCoordinator& message);

/// These throw on a line that is not sound.
ToCoordinator decode_request(std::string_view line);
FromCoordinator decode_answer(std::string_view line);

}  // namespace steplace
