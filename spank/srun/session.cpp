#include "spank/srun/session.hpp"

#include <unistd.h>

#include <cstdlib>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/ledger/ancestry.hpp"
#include "common/slurm/srun_options.hpp"
#include "spank/guard.hpp"
#include "spank/late_variables.hpp"
#include "spank/node_half.hpp"
#include "spank/option_intake.hpp"
#include "spank/srun/error_watch.hpp"
#include "spank/srun/interruption.hpp"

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

void hand_to_nodes(const std::vector<Landing>& landings) {
  std::string orders;
  std::string passes;
  for (const Landing& landing : landings) {
    orders += encode_orders(landing.orders);
    passes += encode_pass(landing.pass);
  }
  setenv(kOrdersVariable, orders.c_str(), 1);
  setenv(kPassVariable, passes.c_str(), 1);
}

}  // namespace

Session::Session(Settings settings) : settings_(std::move(settings)), pid_(getpid()) {
  if (settings_.node_exclusive) option_intake().set_site_default("node-exclusive");
  expect_options();
}

void Session::see_option() {
  if (is_launching_) return;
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
  is_being_created_ = false;
  if (!srun::can_be_steered()) {
    if (!parse_options(option_intake().given()).any()) return;
    fail("this srun does not let a plugin read its options; ask your administrator for a newer steplace");
  }
  // The shell of salloc is no step, and must pass the environment's defaults on to those that are.
  if (srun::is_set("interactive") || srun::is_set("no-allocate")) return inherited_nodes_.put_back();
  Component component = next_component();
  const Options options = read_options();
  if (is_nested_under_us()) name_nodes_of_mpi_daemons();
  makes_allocation_ = !enclosing_job();
  component.job = job_of(component, options.any());
  check_usable(options, component);
  if (srun::is_set("pty")) restart_.remember_terminal();
  stall_response_ = {.quiet = srun::is_set("quiet"), .patience = patience()};
  respond_to_stalls(stall_response_);

  if (options.dry_run || !srun::is_set("test-only")) add_part(options, component);
  // Where several components are to share a job's nodes, srun itself drops the job's count.
  const bool is_steered = !parts_.empty() && parts_.back().is_steered();
  if (!is_steered && (component.job || !component.is_one_of_several())) inherited_nodes_.put_back();
  inherited_nodes_ = {};
  if (component.has_next) return expect_options();
  if (any_of(parts_, [](const Part& part) { return part.options().dry_run; })) std::exit(0);
  is_being_created_ = true;
}

void Session::add_part(const Options& options, const Component& component) {
  if (!component.job && !makes_allocation_ && !parts_.empty()) return parts_.front().add_options(options);
  Part& part = parts_.emplace_back(settings_, lookout_, restart_, options, component);
  if (makes_allocation_) return;
  const std::uint32_t job = component.job.value_or(restart_.after().value_or(*enclosing_job()));
  part.queue_up(job, inherited_nodes_);
}

void Session::before_launch(std::uint32_t job, int id, int tasks) {
  is_being_created_ = false;
  is_launching_ = true;
  stall_response_.patience.reset();
  respond_to_stalls(stall_response_);

  std::vector<Landing> landings;
  for (Part& part : parts_) {
    // An srun that has made a heterogeneous job has put its components' ids in the environment by now.
    const auto own_job =
        part.component().job ? part.component().job : announced_job(part.component().group, job);
    if (!own_job && &part != &parts_.front()) continue;
    if (auto landing = part.land(own_job.value_or(job), id, tasks)) landings.push_back(std::move(*landing));
  }
  for (const Landing& landing : landings) {
    if (!landing.conflict.empty()) return give_way(job, id, landing.conflict);
  }

  for (const Landing& landing : landings) {
    const Orders& orders = landing.orders;
    for (const auto& line : landing.map_lines) tell(formatted("step {}: {}", full_id(orders.job, id), line));
    // The node half sets these too, in case of --export. Only it can tell the components apart.
    if (parts_.size() > 1) continue;
    for (const auto& [name, value] : orders.variables_to_set) setenv(name.c_str(), value.c_str(), 1);
  }
  if (landings.empty()) return;
  watch_for_logged_errors();
  if (!settings_.node_half) return;
  hand_to_nodes(landings);
  if (parts_.front().component().is_one_of_several()) send_late_variables();
}

void Session::give_way(std::uint32_t job, int id, const std::string& cause) {
  bool is_removed = true;
  for (Part& part : parts_) is_removed = part.give_way(id) && is_removed;
  announce_restart("step " + full_id(job, id), cause);
  if (is_removed || !settings_.node_half) restart_.now(job);
  blank_launch_.emplace();
  blank_job_ = job;
  if (parts_.front().component().is_one_of_several()) send_late_variables();
}

void Session::finish(int exit_status) {
  // srun's own children may exit through here too.
  if (getpid() != pid_ || parts_.empty()) return;
  // A blank launch that has failed was interrupted, and the user wants no other.
  if (blank_launch_ && exit_status == 0) {
    blank_launch_->put_input_back();
    restart_.now(blank_job_);
  }
  stall_response_.patience.reset();
  stall_response_.exit_status = exit_status;
  stall_response_.is_plain = !any_of(parts_, [](const Part& part) { return part.options().any(); });
  respond_to_stalls(stall_response_);

  const bool failed_to_create = is_being_created_ && parts_.size() == 1 && InterruptibleWait::signal() == 0;
  for (Part& part : parts_) {
    guarded(
        [&] {
          const std::string cause =
              part.leave({exit_status, !makes_allocation_, failed_to_create, has_logged_since_launch()});
          if (cause.empty()) return;
          announce_restart("the step", cause);
          restart_.now(part.component().job.value_or(0));
        },
        tell_error);
  }
}

}  // namespace steplace
