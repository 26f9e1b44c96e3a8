#include "spank/srun/step_component.hpp"

#include <unistd.h>

#include <cstdio>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/protocol/discovery.hpp"
#include "common/slurm/ancestry.hpp"
#include "common/slurm/leaked_step.hpp"
#include "spank/spank.hpp"
#include "spank/srun/placement_file.hpp"
#include "spank/srun/read_flags.hpp"
#include "spank/srun/srun_options.hpp"
#include "spank/srun/steering.hpp"

namespace steplace {
namespace {

/// A plain step that is shorter than this does not look into the state folder again as it exits. If another
/// host has started a queue meanwhile, that misses only its exit status.
constexpr Micros kShortStep = kSecond;

/// Outside the job, nothing tells one run of it from the next.
std::optional<Script> script_above(std::uint32_t job) {
  if (environment("SLURM_JOB_ID") != std::to_string(job) && !environment("SLURM_HET_SIZE"))
    return std::nullopt;
  Script script{local_process(parse_int(environment("SLURM_TASK_PID").value_or("")).value_or(getsid(0)))};
  std::string facts;
  for (const char* name :
       {"SLURM_RESTART_COUNT", "SLURM_JOB_START_TIME", "SLURM_JOB_NODELIST", "SLURM_JOB_CPUS_PER_NODE"}) {
    facts += " " + environment(name).value_or("");
  }
  script.facts = formatted("{:x}", std::hash<std::string>()(facts));
  return script;
}

std::optional<std::string> submit_host(std::uint32_t job, const Component& component) {
  if (component.makes_job) return this_host();
  const bool is_inside =
      environment("SLURM_JOB_ID") == std::to_string(job) || announced_job(component.group, job);
  return is_inside ? environment("SLURM_SUBMIT_HOST") : std::nullopt;
}

/// False if Slurm keeps it, as a step manager does.
bool remove_unlaunched(std::uint32_t job, int id) {
  for (const auto& live : controller::live_steps(job)) {
    if (live.id == id) controller::remove_step(job, live);
  }
  return !any_of(controller::live_steps(job), [&](const auto& live) { return live.id == id; });
}

}  // namespace

StepComponent::StepComponent(const Settings& settings, const Restart& restart, Options options,
                             Component component)
    : settings_(&settings), restart_(&restart), options_(std::move(options)), component_(component) {}

bool StepComponent::is_steered() const {
  const auto* granted = std::get_if<Granted>(&state_);
  return granted != nullptr && granted->plan;
}

void StepComponent::add_options(const Options& more) {
  options_.track = options_.track || more.any();
  options_.show_map = options_.show_map || more.show_map;
  options_.report_bindings = options_.report_bindings || more.report_bindings;
  options_.confine = options_.confine || more.confine;
}

StepComponent::Coordinator StepComponent::find_queue(Unqueued& unqueued, bool may_start, Micros longest_age) {
  const Startup startup{*job_, *settings_, may_start && (options_.any() || settings_->track_all), false,
                        submit_host(*job_, component_)};
  if (startup.wants_queue) return std::make_unique<CoordinatorClient>(startup, std::nullopt);
  const Micros time = steady_now();
  const bool looks =
      !unqueued.skips_folder && (!unqueued.last_look || time - *unqueued.last_look > longest_age);
  if (looks) unqueued.last_look = time;
  auto found = find_coordinator(*settings_, *job_, looks);
  if (auto* channel = std::get_if<Channel>(&found))
    return std::make_unique<CoordinatorClient>(startup, std::move(*channel));
  const Absence absence = std::get<Absence>(found);
  if (absence == Absence::hung_folder || absence == Absence::silent) unqueued.skips_folder = true;
  return absence == Absence::ended ? std::make_unique<CoordinatorClient>(startup, std::nullopt) : nullptr;
}

StepComponent::Coordinator StepComponent::take_coordinator() {
  return std::visit(
      [](auto& state) -> Coordinator {
        if constexpr (requires { state.watch; }) state.watch.reset();
        if constexpr (requires { state.coordinator; }) return std::move(state.coordinator);
        return nullptr;
      },
      state_);
}

StepSubmission StepComponent::submission(const InheritedNodeCount& inherited) const {
  StepSubmission step{options_, read_flags(inherited), restart_->owner(), enclosing_steps(*job_)};
  step.flags.demand.forced = restart_->is_forced();
  step.flags.demand.lets_us_choose_gpus = settings_->node_half && !component_.is_one_of_several();
  step.is_nested = marked_step(*job_).has_value();
  step.script = script_above(*job_);
  step.is_steerable = component_.can_be_steered();
  step.is_restarted = restart_->after().has_value();
  return step;
}

void StepComponent::do_without_queue(const answer::Failure& failure) {
  take_coordinator();
  state_ = Excused{};
  if (options_.any()) throw Error(failure.cause);
  slurm_verbose("steplace: %s", printable(failure.cause).c_str());
}

void StepComponent::queue_up(std::uint32_t job, const InheritedNodeCount& inherited,
                             const Patience& patience) {
  job_ = job;
  hand_down_ancestry(job);
  auto& unqueued = std::get<Unqueued>(state_);
  if (!options_.any()) unqueued.mark.emplace(job);
  // A step that we cannot steer takes its chance first.
  if (!component_.can_be_steered() && !restart_->after()) return;
  Coordinator coordinator = find_queue(unqueued, true, 0);
  if (!coordinator) return;

  StepSubmission step = submission(inherited);
  try {
    if (options_.placement == Placement::file)
      step.host_file = read_placement_file(options_.placement_source, patience);
  } catch (const Error& error) {
    step.fault = error.what();
  }
  if (!options_.dry_run) return take_turn(std::move(coordinator), std::move(step), patience);
  state_ = Excused{};
  const auto reply = coordinator->ask(request::Submit{step}, patience);
  if (const auto* failure = std::get_if<answer::Failure>(&reply)) throw Error(failure->cause);
  for (const auto& line : std::get<answer::Preview>(reply).lines) std::puts(line.c_str());
}

void StepComponent::take_turn(Coordinator coordinator, StepSubmission step, const Patience& patience) {
  CoordinatorClient& client = *state_.emplace<Queued>(std::move(coordinator)).coordinator;
  auto outcome = wait_for_turn(client, step, patience);
  if (const auto* failure = std::get_if<answer::Failure>(&outcome)) return do_without_queue(*failure);

  Turn& turn = std::get<Turn>(outcome);
  step.host_file.clear();
  client.set_standing(request::Submit{step, turn.grant.step.progress.arrived, turn.grant.map});
  std::optional<LaunchPlan> plan;
  if (turn.grant.step.request.picker == Picker::queue) plan = steer(step, turn.grant, *settings_, component_);
  state_ = Granted{take_coordinator(), std::move(step), std::move(turn), std::move(plan)};
  watch_creation(std::get<Granted>(state_));
}

void StepComponent::watch_creation(Granted& granted) const {
  const Turn& turn = granted.turn;
  const Progress& progress = turn.grant.step.progress;
  const bool overlaps = granted.plan ? granted.plan->overlaps : turn.grant.step.overlaps();
  std::optional<StepWatch::Creation> creation;
  if (turn.grant.job_opted_in && !component_.has_next) {
    creation = {.name = granted.submission.flags.name,
                .nodes = nodes_of(turn.grant.map),
                .first_look = std::max(kQuietWait / 2, kQuietWait - (progress.granted - progress.arrived)),
                .speaks = !(granted.plan && overlaps) && !turn.has_said_why && !srun::is_set("quiet"),
                // Slurm may have created the other components by then.
                .may_be_called_off = !overlaps && !restart_->is_forced() && !component_.is_one_of_several()};
  }
  granted.watch = std::make_unique<StepWatch>(*granted.coordinator, std::move(creation));
}

std::variant<std::monostate, Clearance, StartOver> StepComponent::check_launch(std::uint32_t job, int id,
                                                                               int tasks,
                                                                               const Patience& patience) {
  job_ = job;
  id_ = id;
  request::Created created{.id = id, .takes_notices = options_.any() && !patience.is_quiet};
  std::optional<LaunchPlan> plan;
  if (auto* unqueued = std::get_if<Unqueued>(&state_)) {
    Coordinator coordinator = find_queue(*unqueued, true, kLookLifetime);
    unqueued->mark.reset();
    if (!coordinator) return {};
    state_ = Queued{std::move(coordinator)};
    created.step = submission({});
    created.map = ask_for_map(job, id, component_);
  } else if (auto* granted = std::get_if<Granted>(&state_)) {
    granted->watch->stop();
    if (granted->watch->has_called_off()) return StartOver{.forces = true};
    const NamedMap& nodes = granted->turn.grant.map;
    const bool is_known = nodes.size() == 1 && granted->plan && !component_.is_one_of_several();
    created.step = granted->submission;
    created.step.options = options_;
    if (is_known) {
      created.map.push_back({nodes[0].node, tasks});
    } else {
      created.map = ask_for_map(job, id, component_);
    }
    if (granted->plan) check_layout(created.step, *granted->plan, nodes, created.map);
    plan = granted->plan;
    state_ = Queued{take_coordinator()};
  } else {
    return {};
  }

  CoordinatorClient& coordinator = *std::get<Queued>(state_).coordinator;
  const auto reply = coordinator.ask(created, patience);
  if (const auto* conflict = std::get_if<answer::Conflict>(&reply)) return StartOver{conflict->cause};
  if (const auto* refusal = std::get_if<answer::Refusal>(&reply)) throw Error(refusal->cause);
  if (const auto* failure = std::get_if<answer::Failure>(&reply)) {
    // It will never be launched, and no queue can tell anyone of that.
    if (options_.any()) remove_unlaunched(job, id);
    do_without_queue(*failure);
    return {};
  }
  const auto& launch = std::get<answer::Launch>(reply);
  created.launched_in = launch.run;
  coordinator.set_standing(std::move(created));
  state_ = Launched{take_coordinator(), std::make_unique<StepWatch>(coordinator, std::nullopt)};
  return clear(launch, plan);
}

Clearance StepComponent::clear(const answer::Launch& launch, const std::optional<LaunchPlan>& plan) const {
  if (launch.notice) tell(*launch.notice);
  if (plan) steer_launch(*plan);
  TaskSetup setup = plan ? plan->setup : TaskSetup{};
  setup.job = launch.claim.job;
  setup.step = launch.claim.step;
  setup.run = launch.run;
  setup.ancestors = launch.claim.ancestors;
  setup.ledger_folder = launch.ledger_folder;
  setup.variables_to_set.insert(launch.variables.begin(), launch.variables.end());
  setup.job_has_gpus = launch.job_has_gpus;
  setup.gpu_shares = launch.gpu_shares;
  setup.print_bindings = options_.report_bindings;
  setup.confine = options_.confine;
  return {std::move(setup), launch.claim, launch.map_lines};
}

bool StepComponent::give_way(int id, const Patience& patience) {
  const Coordinator coordinator = take_coordinator();
  state_ = Excused{};
  const bool is_removed = !job_ || remove_unlaunched(*job_, id);
  if (coordinator) coordinator->ask(request::StartOver{}, patience);
  return is_removed;
}

std::optional<StartOver> StepComponent::leave(request::Leave leave, const Patience& patience) {
  if (auto* granted = std::get_if<Granted>(&state_)) {
    granted->watch->stop();
    leave.is_called_off = granted->watch->has_called_off();
    leave.has_queued = granted->turn.has_queued || granted->submission.is_restarted;
  }
  leave.failed_to_create = leave.failed_to_create && is_steered();
  auto* unqueued = job_ && !options_.any() ? std::get_if<Unqueued>(&state_) : nullptr;
  const Coordinator coordinator =
      unqueued != nullptr ? find_queue(*unqueued, false, kShortStep) : take_coordinator();
  state_ = Excused{};
  if (!coordinator) return std::nullopt;

  leave.owner = restart_->owner();
  leave.id = id_;
  leave.command = command_hash();
  const auto reply = coordinator->ask(leave, patience);
  if (leave.is_called_off) return StartOver{.forces = true};
  const auto* done = std::get_if<answer::Done>(&reply);
  if (done == nullptr || !done->cause_to_start_over) return std::nullopt;
  return StartOver{done->cause_to_start_over};
}

}  // namespace steplace
