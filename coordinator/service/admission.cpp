#include "coordinator/service/admission.hpp"

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/core/queue/life_cycle.hpp"
#include "common/core/queue/links.hpp"
#include "common/core/queue/scheduler.hpp"
#include "common/core/request/compose.hpp"
#include "common/core/request/host_file.hpp"
#include "common/ledger/journal_line.hpp"

namespace steplace {
namespace {

/// A refusal quotes the user's input, and goes into the journal.
constexpr std::size_t kLongestRefusal = 2000;

Request unplaced_request(const State& state, const StepSubmission& step) {
  Request request = basic_request(step.options, step.flags);
  request.owner = step.owner;
  request.owner.signed_in = true;
  request.ancestors = state.with_ancestors(step.enclosing);
  if (!state.allocation.has_gpus()) request.demand.lets_us_choose_gpus = false;
  return request;
}

/// For a step that is refused, or that Slurm has taken as it is.
Request recordable_request(const State& state, const StepSubmission& step) {
  Request request = unplaced_request(state, step);
  if (!is_recordable(request)) request.demand = {};
  return request;
}

std::vector<Link> links_of(const Options& options, std::uint32_t job) {
  auto links = options.links;
  if (const auto model = model_of(options, job); model && !model->other_job) links.push_back(model->link);
  return links;
}

RankMap fixed_map(const StepSubmission& step, const Allocation& allocation, const NamedMap& other_jobs_map) {
  const std::string& source = step.options.placement_source;
  if (step.options.placement == Placement::file) {
    return parse_host_file(step.host_file, source, allocation, step.flags.tasks_typed ? step.flags.tasks : 0);
  }
  return with_indexes(other_jobs_map, allocation, "--placement=like:" + source);
}

/// A step that asks nothing of us is never refused for what Slurm might accept.
Picker picker_for_plain(const Changes& changes, const StepSubmission& plain, Request& request) {
  const State& state = changes.state();
  const Picker otherwise = plain.is_restarted ? Picker::slurm_when_calm : Picker::slurm;
  if (!plain.is_steerable) return otherwise;
  try {
    add_spec(request, plain.options, plain.flags, state.allocation, {});
  } catch (const Error&) {
    request.spec = {};
    return otherwise;
  }
  // Slurm would have a nested step wait for its own parent.
  const bool nested_under_us = !request.ancestors.empty() && (state.opted_in || request.opted_in);
  if (!nested_under_us && !request.demand.forced && !queues_plain_steps(state)) return Picker::slurm;
  const NodeOccupancy occupancy(state, changes.time());
  const Step step{kNobody, request, {}};
  return occupancy.enclosure(step) != nullptr || !never_fits(state, occupancy, step) ? Picker::queue
                                                                                     : otherwise;
}

/// The scheduler would refuse the step too, but only after its map, which may be vast, had been written down.
void check_fit(const Changes& changes, const StepSubmission& submitted, const Request& request) {
  const State& state = changes.state();
  const auto model = model_of(submitted.options, state.allocation.job);
  const Step step{kNobody, request, {}};
  if ((model && !model->other_job) || state.index.waiters_like(step) != nullptr) return;
  if (const auto why = never_fits(state, NodeOccupancy(state, changes.time()), step)) {
    const auto& sizing = submitted.flags.sizing;
    fail("{}{}", *why, sizing.empty() ? "" : " (srun has " + shell_line(sizing) + ")");
  }
}

Request full_request(const Changes& changes, const StepSubmission& step, const NamedMap& other_jobs_map) {
  if (step.fault) throw Error(*step.fault);
  check_compatible(step.options, step.flags);
  const Allocation& allocation = changes.state().allocation;
  Request request = unplaced_request(changes.state(), step);
  if (!is_recordable(request))
    fail("the step asks for more memory or GRES than can be counted; ask for less");
  if (step.options.steers() && step.is_steerable) {
    add_spec(request, step.options, step.flags, allocation, fixed_map(step, allocation, other_jobs_map));
    request.picker = Picker::queue;
    check_fit(changes, step, request);
  } else {
    request.picker = picker_for_plain(changes, step, request);
  }
  if (request.picker == Picker::slurm_when_calm) {
    const int nodes = length(allocation.nodes) - length(allocation.lost_nodes());
    request.spec = {.tasks = nodes, .min_nodes = nodes};
    request.demand = {.overlap = true};
  }
  return request;
}

}  // namespace

// "4711.NAME" is a step of that job, and any other word with a dot is just a name.
std::optional<Model> model_of(const Options& options, std::uint32_t job) {
  if (options.placement != Placement::like) return std::nullopt;
  const std::string& source = options.placement_source;
  const auto dot = source.find('.');
  const int named_job = dot == std::string::npos ? 0 : parse_int(source.substr(0, dot)).value_or(0);
  if (named_job <= 0 || parse_step_id(source, job)) return Model{{LinkKind::like, source}};
  Model model{{LinkKind::like, source.substr(dot + 1)}};
  if (static_cast<std::uint32_t>(named_job) != job) model.other_job = named_job;
  return model;
}

Ticket admit(Changes& changes, const StepSubmission& step, const NamedMap& other_jobs_map) {
  const State& state = changes.state();
  const auto links = links_of(step.options, state.allocation.job);
  Request request;
  try {
    request = full_request(changes, step, other_jobs_map);
  } catch (const Error& error) {
    // A refused step is entered too, or --after-step=ok: would go by an older one of its name.
    const Ticket ticket = arrive(changes, recordable_request(state, step), links);
    refuse(changes, *state.find(ticket), abridged(error.what(), kLongestRefusal));
    return ticket;
  }
  return arrive(changes, std::move(request), links);
}

Ticket admit_granted(Changes& changes, const StepSubmission& step, const NamedMap& map) {
  const State& state = changes.state();
  const RankMap ranks = with_indexes(map, state.allocation, "the job's last coordinator");
  const Step* known = state.find_by_owner(step.owner);
  if (known == nullptr || !known->request.owner.signed_in) {
    Request request = recordable_request(state, step);
    if (!ranks.empty()) {
      request.picker = Picker::queue;
      request.spec = {.tasks = task_count(ranks), .map = ranks};
    }
    known = state.find(arrive(changes, std::move(request)));
  }
  const Step& entered = *known;
  const NodeOccupancy occupancy(state, changes.time());
  const bool is_free =
      !any_of(ranks, [&](const Run& run) { return occupancy.rival(entered, run.node) != nullptr; });
  // Otherwise it has lost its grant meanwhile, and will start over once it is created.
  if (entered.waits() && is_free && !entered.progress.displaced) {
    grant(changes, entered, ranks, occupancy.sharing_on(entered, ranks));
  }
  if (entered.waits() && !entered.progress.displaced && !entered.progress.paused) lapse(changes, entered);
  if (entered.progress.phase == Phase::granted) claim(changes, entered);
  return entered.ticket;
}

Ticket admit_created(Changes& changes, const StepSubmission& step, const Step* known) {
  return arrive(changes, recordable_request(changes.state(), step), {}, known);
}

std::vector<std::string> preview(State state, const Policy& policy, Micros time, const StepSubmission& step,
                                 const NamedMap& other_jobs_map) {
  Changes changes(state, time);
  const Ticket ticket = admit(changes, step, other_jobs_map);
  schedule(changes, policy);
  if (const auto refusal = refusal_in(changes.entries(), ticket)) throw Error(*refusal);
  const Step& entered = *state.find(ticket);
  for (const Link& link : entered.progress.links) {
    if (awaits_nodes(entered, link)) {
      fail("{}: no such step has nodes yet, so there is no map to show; start it first", spell(link));
    }
  }
  return describe(entered.waits() ? foresee(NodeOccupancy(state, time), entered) : entered.progress.map,
                  state.allocation);
}

std::optional<std::string> refusal_in(const std::vector<Entry>& entries, Ticket ticket) {
  for (const auto& [event, step] : entries) {
    if (event == Event::ended && step.ticket == ticket) return step.progress.refusal;
  }
  return std::nullopt;
}

}  // namespace steplace
