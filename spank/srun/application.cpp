#include "spank/srun/application.hpp"

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/ledger/ancestry.hpp"
#include "common/ledger/history.hpp"
#include "common/ledger/layout.hpp"
#include "common/queue/life_cycle.hpp"
#include "common/queue/scheduler.hpp"
#include "common/request/compose.hpp"
#include "common/request/host_file.hpp"

namespace steplace {
namespace {

/// A refusal quotes the user's input, and goes into the journal.
constexpr std::size_t kLongestRefusal = 2000;

}  // namespace

Application::Application(Options options, SrunFlags flags, const std::string& shelf, std::uint32_t job,
                         bool steerable, bool restarted)
    : options_(std::move(options)),
      flags_(std::move(flags)),
      links_(options_.links),
      enclosing_(enclosing_steps(job)),
      steerable_(steerable),
      restarted_(restarted) {
  try {
    check_compatible(options_, flags_);
    read_placement(shelf, job);
  } catch (const Error& error) {
    fault_ = error.what();
  }
}

void Application::read_placement(const std::string& shelf, std::uint32_t job) {
  const std::string& source = options_.placement_source;
  if (options_.placement == Placement::file) host_file_ = read_host_file(source);
  if (options_.placement != Placement::like) return;

  // "4711.NAME" is a step of that job, unless there is no such job and it is just a name with a dot.
  const auto dot = source.find('.');
  const int named_job = dot == std::string::npos ? 0 : parse_int(source.substr(0, dot)).value_or(0);
  const auto other_job = static_cast<std::uint32_t>(std::max(named_job, 0));
  Link link{LinkKind::like, other_job == 0 ? source : source.substr(dot + 1), {}};
  if (other_job == 0 || other_job == job) {
    if (parse_step_id(source, job)) link.name = source;
    links_.push_back(link);
    return;
  }
  const auto past = recall_from_other_job(shelf, other_job, link);
  if (!past && list_ledgers(shelf, other_job).empty()) {
    fail("{}: you have no ledger of job {}; a job has one if it used a steplace option",
         options_.placing_option, other_job);
  }
  if (!past) {
    fail("{0}: no step '{1}' of job {2} has run; 'steplace status --all {2}' lists its steps",
         options_.placing_option, link.name, other_job);
  }
  other_jobs_map_ = past->map;
}

Request Application::basic(const State& state) const {
  Request request = basic_request(options_, flags_);
  request.ancestors = ancestors_under(state, enclosing_);
  return request;
}

RankMap Application::fixed_map(const Allocation& allocation) const {
  if (options_.placement == Placement::file) {
    return parse_host_file(host_file_, options_.placement_source, allocation,
                           flags_.tasks_typed ? flags_.tasks : 0);
  }
  return with_indexes(other_jobs_map_, allocation, "--placement=like:" + options_.placement_source);
}

/// A step that asks nothing of us is never refused for what Slurm might accept.
Picker Application::picker_for_plain(const Changes& changes, Request& request) const {
  const State& state = changes.state();
  const Picker otherwise = restarted_ ? Picker::slurm_when_calm : Picker::slurm;
  if (!steerable_) return otherwise;
  try {
    add_wish(request, options_, flags_, state.allocation, {});
  } catch (const Error&) {
    request.wish = {};
    return otherwise;
  }
  // Slurm would have a nested step wait for its own parent.
  const bool nested_under_us = !request.ancestors.empty() && (state.opted_in || request.opted_in);
  if (!nested_under_us && !request.demand.forced && !queues_plain_steps(state)) return Picker::slurm;
  const Floor floor(state, changes.time());
  const Step step{kNobody, request, {}};
  if (floor.enclosure(step) != nullptr || !never_fits(state, floor, step)) return Picker::queue;
  return otherwise;
}

/// The scheduler would refuse the step too, but only after its map, which may be vast, had been written down.
void Application::check_fit(const Changes& changes, const Request& request) const {
  if (any_of(links_, [](const Link& link) { return link.kind == LinkKind::like; })) return;
  const Step step{kNobody, request, {}};
  if (const auto why = never_fits(changes.state(), Floor(changes.state(), changes.time()), step)) {
    fail("{}{}", *why, flags_.sizing.empty() ? "" : " (srun has " + shell_line(flags_.sizing) + ")");
  }
}

Request Application::full(const Changes& changes) const {
  if (!fault_.empty()) throw Error(fault_);
  const Allocation& allocation = changes.state().allocation;
  Request request = basic(changes.state());
  if (options_.steers() && steerable_) {
    add_wish(request, options_, flags_, allocation, fixed_map(allocation));
    request.picker = Picker::queue;
    check_fit(changes, request);
  } else {
    request.picker = picker_for_plain(changes, request);
  }
  if (request.picker == Picker::slurm_when_calm) {
    const int nodes = length(allocation.nodes) - length(allocation.lost_nodes());
    request.wish = {.tasks = nodes, .min_nodes = nodes};
    request.demand = {.overlap = true};
  }
  return request;
}

Ticket Application::submit(Ledger& ledger, Changes& changes) const {
  Request request;
  std::string refusal;
  try {
    request = full(changes);
  } catch (const Error& error) {
    request = basic(changes.state());
    refusal = abridged(error.what(), kLongestRefusal);
  }
  // A refused step is entered too, or --after-step=ok: would go by an older one of its name.
  const Ticket ticket = ledger.enter(changes, std::move(request), links_);
  if (!refusal.empty()) refuse(changes, *changes.state().find(ticket), refusal);
  return ticket;
}

Ticket Application::submit_late(Ledger& ledger, Changes& changes) const {
  return ledger.enter(changes, basic(changes.state()));
}

}  // namespace steplace
