#include "spank/srun/session.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/ledger/ancestry.hpp"
#include "common/ledger/layout.hpp"
#include "common/ledger/prune.hpp"
#include "common/slurm/leaked_step.hpp"
#include "common/slurm/srun_options.hpp"
#include "spank/node_half.hpp"
#include "spank/option_intake.hpp"
#include "spank/srun/departure.hpp"
#include "spank/srun/landing.hpp"

namespace steplace {
namespace {

bool is_nested_under_us() {
  const auto job = parse_int(environment("SLURM_JOB_ID").value_or(""));
  return job && marked_step(*job);
}

bool may_steer(const GivenOptions& given) {
  try {
    return parse_options(given).steers();
  } catch (const Error&) {
    return true;  // A later option may still put it right.
  }
}

/// Slurm tells a task its binding in the variable from which srun takes --cpu-bind.
void drop_inherited_binding() {
  const auto list = environment("SLURM_CPU_BIND_LIST");
  const auto binding = srun::value("cpu-bind");
  if (list && binding && binding == environment("SLURM_CPU_BIND") && binding->ends_with(*list)) {
    srun::reset("cpu-bind");
  }
}

void refuse_async() {
  if (!srun::is_set("async")) return;
  fail("cannot follow a step that outlives its srun; drop --async, and end the line with & instead");
}

}  // namespace

Session::Session(Settings settings) : settings_(std::move(settings)), pid_(getpid()) {
  if (settings_.node_exclusive) option_intake().set_site_default("node-exclusive");
  if (!option_intake().given().empty() || is_nested_under_us()) option_intake().force_callback();
}

void Session::see_option() {
  if (!srun::can_be_steered() || !(may_steer(option_intake().given()) || is_nested_under_us())) return;
  inherited_nodes_.set_aside();
  drop_inherited_binding();
}

void Session::read_options() {
  if (!option_intake().given().empty() && is_mpi_daemon()) option_intake().drop_placement_defaults();
  const bool was_tracked = options_.any();
  options_ = parse_options(option_intake().given());
  options_.track = options_.track || was_tracked;
  if (options_.any() && is_persistent_daemon()) {
    options_.shares_with_any = true;
    options_.exclusive = false;
  }
  option_intake().finish_component();
}

void Session::check_usable() const {
  if (options_.any()) settings_.require_sound();
  const std::string job_option = options_.dry_run ? "--show-map with --test-only" : options_.job_option;
  if (makes_allocation_ && !job_option.empty()) {
    fail("{} is for a step inside a job, and this srun is in none; run: {}", job_option, same_under_salloc());
  }
  if (options_.steers() && is_heterogeneous()) {
    fail(
        "cannot place a heterogeneous step, or one with --het-group; drop our options, or give "
        "--node-exclusive=no if that is a default");
  }
  if (options_.any()) refuse_async();
  check_node_half(settings_, options_);
}

void Session::before_creation() {
  if (!srun::can_be_steered()) {
    if (!parse_options(option_intake().given()).any()) return;
    fail("this srun does not let a plugin read its options; ask your administrator for a newer steplace");
  }
  // The shell of salloc is no step, and must pass the environment's defaults on to those that are.
  if (srun::is_set("interactive") || srun::is_set("no-allocate")) return inherited_nodes_.put_back();
  read_options();
  job_ = enclosing_job();
  makes_allocation_ = !job_;
  options_.dry_run = srun::is_set("test-only") && options_.show_map;
  check_usable();
  takes_part_ = options_.dry_run || !srun::is_set("test-only");
  if (srun::is_set("pty")) restart_.remember_terminal();

  if (restart_.after()) job_ = restart_.after();
  if (takes_part_ && job_ && ++components_ == 1) sparing_plain_steps([&] { queue_up(); });
  if (!steering_) inherited_nodes_.put_back();
}

bool Session::find_ledger(bool may_start) {
  if (ledger_) return true;
  if (options_.any()) {
    shelf_ = shelf_of(settings_);
  } else {
    const auto sighting = lookout_.look(settings_, *job_);
    if (!sighting || !(sighting->has_ledger || (may_start && settings_.track_all))) return false;
    shelf_ = sighting->shelf;
  }
  ledger_.emplace(settings_, shelf_, *job_, may_start && (options_.any() || settings_.track_all));
  return true;
}

/// A fault in the ledger stops a plain step only if that step could end up on a held node.
template <typename Work>
void Session::sparing_plain_steps(const Work& work) {
  try {
    work();
  } catch (const LedgerFault&) {
    takes_part_ = false;
    if (options_.any()) throw;
    const bool has_journal = access(journal_path(ledger_->folder()).c_str(), F_OK) == 0;
    const auto state = has_journal ? Journal::read(ledger_->folder()) : std::nullopt;
    if (state && state->has_exclusive_step()) throw;
  }
}

void Session::queue_up() {
  hand_down_ancestry(*job_);
  if (!options_.any()) mark_.emplace(*job_);
  if (!find_ledger(true)) return;
  // Which job a heterogeneous step belongs to is known only once it is created.
  if (is_heterogeneous() && !restart_.after()) return ledger_.reset();
  application_.emplace(options_, read_flags(inherited_nodes_), shelf_, *job_, !is_heterogeneous(),
                       restart_.after().has_value());
  if (options_.dry_run) {
    for (const auto& line : dry_run(*ledger_, *application_)) std::puts(line.c_str());
    std::exit(0);
  }

  auto grant = Waiter(*ledger_, *application_).wait(patience(), srun::is_set("quiet"));
  if (!grant) return ledger_.reset();
  if (grant->job_opted_in) refuse_async();
  if (grant->step.request.picker == Picker::queue)
    steering_.emplace(*application_, *grant, settings_.node_half);
  if (steering_) steering_->before_creation();
  const bool may_pend = !steering_ || !steering_->overlaps();
  if (may_pend && grant->job_opted_in && !grant->has_said_why && !srun::is_set("quiet")) {
    notice_.emplace(ledger_->folder(), grant->step.ticket,
                    std::max(kQuietWait / 2, grant->step.progress.arrived + kQuietWait - now()));
  }
}

void Session::before_launch(std::uint32_t job, int id) {
  notice_.reset();
  if (!takes_part_) return;
  job_ = job;
  sparing_plain_steps([&] {
    if (find_ledger(true)) land_step(id);
  });
  mark_.reset();
}

void Session::land_step(int id) {
  if (!application_) {
    application_.emplace(options_, read_flags(inherited_nodes_), shelf_, *job_, false, false);
  }
  const bool is_known = steering_ && steering_->grant().map.size() == 1;
  const NamedMap map = is_known ? steering_->grant().map : ask_for_map(*job_, id, is_heterogeneous());
  if (steering_ && steering_->promises_map() && map != steering_->grant().map) {
    fail("Slurm laid step {} out otherwise than asked, so it is not started; try it without -m",
         full_id(*job_, id));
  }

  auto landing = land(*ledger_, *application_, id, map);
  if (!landing) return ledger_.reset();
  if (!landing->conflict.empty()) {
    tell(formatted("step {} starts over in the queue: {}", full_id(*job_, id), landing->conflict));
    for (const auto& part : controller::live_steps(*job_)) {
      if (part.id == id) controller::remove_step(*job_, part);
    }
    restart_.now(*job_);
  }
  for (const auto& line : landing->map_lines) tell(formatted("step {}: {}", full_id(*job_, id), line));

  Orders& orders = landing->orders;
  if (steering_) steering_->before_launch(orders);
  // The node half sets these too, in case of --export.
  for (const auto& [name, value] : orders.variables_to_set) setenv(name.c_str(), value.c_str(), 1);
  if (!settings_.node_half) return;
  setenv(kOrdersVariable, encode_orders(orders).c_str(), 1);
  setenv(kPassVariable, encode_pass(landing->pass).c_str(), 1);
}

void Session::finish(int exit_status) {
  // srun's own children may exit through here too.
  if (getpid() != pid_) return;
  notice_.reset();
  if (!takes_part_ || !job_ || (!ledger_ && (options_.any() || !find_ledger(false)))) return;
  sparing_plain_steps([&] {
    ledger_->stop_starting();
    depart(*ledger_, exit_status, !makes_allocation_);
    if (ledger_->is_new()) prune(shelf_, settings_.keep_days);
  });
}

}  // namespace steplace
