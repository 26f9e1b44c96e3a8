#include "spank/srun/session.hpp"

#include <unistd.h>

#include <cstdlib>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/slurm/ancestry.hpp"
#include "spank/guard.hpp"
#include "spank/late_variables.hpp"
#include "spank/node_half.hpp"
#include "spank/option_intake.hpp"
#include "spank/srun/error_watch.hpp"
#include "spank/srun/interruption.hpp"
#include "spank/srun/srun_options.hpp"

namespace steplace {
namespace {

bool is_nested_under_us() {
  const auto job = parse_int(environment("SLURM_JOB_ID").value_or(""));
  // In a heterogeneous job that is the first component's id, and the marker may have another's.
  return job && (marked_step(*job) || (environment(kStepMarker) && environment("SLURM_HET_SIZE")));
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

void expect_options() {
  if (!option_intake().given().empty() || is_nested_under_us()) option_intake().force_callback();
}

Options read_options() {
  if (!option_intake().given().empty() && is_mpi_daemon()) option_intake().drop_placement_defaults();
  Options options = parse_options(option_intake().given());
  if (options.any() && is_persistent_daemon()) {
    options.shares_with_any = true;
    options.exclusive = false;
  }
  options.dry_run = srun::is_set("test-only") && options.show_map;
  option_intake().finish_component();
  return options;
}

}  // namespace

Session::Session(Settings settings) : settings_(std::move(settings)), pid_(getpid()) {
  if (settings_.node_exclusive) option_intake().set_site_default("node-exclusive");
  expect_options();
}

void Session::see_option() {
  if (stage_ == Stage::launching) return;
  if (!srun::can_be_steered() || !(may_steer(option_intake().given()) || is_nested_under_us())) return;
  inherited_nodes_.set_aside();
  drop_inherited_binding();
}

void Session::check_usable(const Options& options, const Component& component) const {
  if (options.any()) settings_.require_sound();
  const std::string job_option = options.dry_run ? "--show-map with --test-only" : options.job_option;
  if (makes_allocation_ && !job_option.empty()) {
    fail("{} is for a step inside a job, and this srun is in none; run: {}", job_option,
         same_under_salloc(options.rank0_node));
  }
  if (options.steers() && !makes_allocation_ && !component.job) {
    fail(
        "cannot place a heterogeneous step in a job that is not, as srun fixes each component's nodes before "
        "it reads the next; give the job those components too, or use --multi-prog, or drop our options "
        "(--node-exclusive=no if that is a default)");
  }
  if (options.steers() && !makes_allocation_ && !component.is_in_order) {
    fail(
        "two steps that queue for components in different orders could deadlock; write --het-group={} "
        "earlier",
        component.group);
  }
  if (options.any()) refuse_async();
  check_node_half(settings_, options);
}

void Session::before_creation() {
  stage_ = Stage::reading;
  if (!srun::can_be_steered()) {
    if (!parse_options(option_intake().given()).any()) return;
    fail("this srun does not let a plugin read its options; ask your administrator for a newer steplace");
  }
  // The shell of salloc is no step, and must pass the environment's defaults on to those that are.
  if (srun::is_set("interactive") || srun::is_set("no-allocate")) return inherited_nodes_.put_back();
  Component component = next_component();
  const Options options = read_options();
  if (is_nested_under_us()) name_nodes_of_mpi_daemons();
  component.makes_job = makes_allocation_ = !enclosing_job();
  component.job = job_of(component, options.any());
  check_usable(options, component);
  if (srun::is_set("pty")) restart_.remember_terminal();
  patience_ = {.is_quiet = srun::is_set("quiet"), .seconds = immediate_seconds()};

  if (options.dry_run || !srun::is_set("test-only")) add_component(options, component);
  // Where several components are to share a job's nodes, srun itself drops the job's count.
  const bool is_steered = !components_.empty() && components_.back().is_steered();
  if (!is_steered && (component.job || !component.is_one_of_several())) inherited_nodes_.put_back();
  inherited_nodes_ = {};
  if (component.has_next) return expect_options();
  if (any_of(components_, [](const StepComponent& some) { return some.options().dry_run; })) std::exit(0);
  stage_ = Stage::creating;
}

void Session::add_component(const Options& options, const Component& component) {
  if (!component.job && !makes_allocation_ && !components_.empty())
    return components_.front().add_options(options);
  StepComponent& added = components_.emplace_back(settings_, restart_, options, component);
  if (makes_allocation_) return;
  added.queue_up(component.job.value_or(restart_.after().value_or(*enclosing_job())), inherited_nodes_,
                 patience_);
}

void Session::before_launch(std::uint32_t job, int id, int tasks) {
  stage_ = Stage::launching;
  patience_.seconds.reset();
  std::vector<Clearance> clearances;
  std::optional<StartOver> start_over;
  for (StepComponent& each : components_) {
    // An srun that has made a heterogeneous job has put its components' ids in the environment by now.
    const auto own_job =
        each.component().job ? each.component().job : announced_job(each.component().group, job);
    if (!own_job && &each != &components_.front()) continue;
    auto verdict = each.check_launch(own_job.value_or(job), id, tasks, patience_);
    if (auto* clearance = std::get_if<Clearance>(&verdict)) clearances.push_back(std::move(*clearance));
    if (const auto* wanted = std::get_if<StartOver>(&verdict); wanted != nullptr && !start_over)
      start_over = *wanted;
  }
  if (start_over) return give_way(job, id, *start_over);
  if (!clearances.empty()) hand_to_nodes(clearances, id);
}

void Session::hand_to_nodes(const std::vector<Clearance>& clearances, int id) const {
  std::string setups;
  std::string claims;
  for (const auto& [setup, claim, map_lines] : clearances) {
    for (const auto& line : map_lines) tell(formatted("step {}: {}", full_id(setup.job, id), line));
    setups += encode_setup(setup);
    claims += encode_claim(claim);
    // The node half sets these too, in case of --export. Only it can tell the components apart.
    if (components_.size() > 1) continue;
    for (const auto& [name, value] : setup.variables_to_set) setenv(name.c_str(), value.c_str(), 1);
  }
  watch_for_logged_errors();
  if (!settings_.node_half) return;
  setenv(kSetupVariable, setups.c_str(), 1);
  setenv(kClaimVariable, claims.c_str(), 1);
  if (components_.front().component().is_one_of_several()) send_late_variables();
}

void Session::give_way(std::uint32_t job, int id, const StartOver& start_over) {
  bool is_removed = true;
  for (StepComponent& each : components_) is_removed = each.give_way(id, patience_) && is_removed;
  if (start_over.cause) announce_restart("step " + full_id(job, id), *start_over.cause);
  planned_restart_ = {job, start_over.forces};
  if (is_removed || !settings_.node_half) std::exit(0);
  blank_launch_.emplace();
  if (components_.front().component().is_one_of_several()) send_late_variables();
}

void Session::leave(int exit_status) {
  const request::Leave leave{.exit_status = exit_status,
                             .job_goes_on = !makes_allocation_,
                             .failed_to_create = stage_ == Stage::creating && components_.size() == 1 &&
                                                 InterruptibleWait::signal() == 0,
                             .may_have_lost_tasks = has_logged_since_launch(),
                             .is_patient = !patience_.seconds};
  const Patience at_exit{.is_quiet = patience_.is_quiet, .exit_status = exit_status};
  for (StepComponent& each : components_) {
    guarded(
        [&] {
          const auto start_over = each.leave(leave, at_exit);
          if (!start_over) return;
          if (start_over->cause) announce_restart("the step", *start_over->cause);
          planned_restart_ = {each.component().job.value_or(0), start_over->forces};
        },
        tell_error);
  }
}

// The one place where srun starts over. By now it has no step, and asks for none.
void Session::finish(int exit_status) {
  // srun's own children may exit through here too.
  if (getpid() != pid_) return;
  // A blank launch that has failed was interrupted, and the user wants no other.
  if (exit_status != 0) planned_restart_.reset();
  if (!planned_restart_) leave(exit_status);
  if (!planned_restart_) return;
  if (blank_launch_) blank_launch_->put_input_back();
  try {
    restart_.execute(planned_restart_->job, planned_restart_->forces);
  } catch (const Error& error) {
    tell_error(error.what());
    _exit(srun::error_status());
  }
}

}  // namespace steplace
