#include "spank/srun/steering.hpp"

#include <cstdlib>

#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/slurm/controller.hpp"
#include "common/slurm/site.hpp"
#include "spank/node_half.hpp"
#include "spank/srun/srun_options.hpp"

namespace steplace {
namespace {

void change_options(const std::vector<OptionChange>& changes) {
  for (const auto& [kind, name, value] : changes) {
    if (kind == OptionChange::Kind::set) srun::set(name, value);
    if (kind == OptionChange::Kind::set_flag) srun::set_flag(name);
    if (kind == OptionChange::Kind::reset) srun::reset(name);
  }
}

std::map<std::string, std::string> gpu_options() {
  std::map<std::string, std::string> options{{"tres-per-task", srun::raw_value("tres-per-task")}};
  if (const auto gres = srun::is_set("gres") ? srun::value("gres") : environment("SLURM_STEP_GRES"))
    options["gres"] = *gres;
  if (const auto bind = srun::value("tres-bind")) options["tres-bind"] = *bind;
  for (const char* name : kGpuOptions) {
    if (const auto value = srun::value(name)) options[name] = *value;
  }
  return options;
}

}  // namespace

LaunchPlan steer(const StepSubmission& step, const answer::Grant& grant, const Settings& settings,
                 const Component& component) {
  LaunchPlan plan = plan_launch(step.options, step.flags, grant,
                                {.has_node_half = settings.node_half,
                                 .site_binds_tasks = site::binds_tasks(),
                                 .is_whole_step = !component.is_one_of_several(),
                                 .tasks = parse_int(srun::raw_value("ntasks")).value_or(0),
                                 .options = gpu_options()});
  if (!settings.node_half && step.options.any())
    check_without_node_half(plan.wanted_binder, plan.is_arbitrary);
  change_options(plan.before_creation);
  return plan;
}

NamedMap ask_for_map(std::uint32_t job, int id, const Component& component) {
  NamedMap map;
  if (component.is_one_of_several() && !component.job) {
    for (const auto& part : controller::live_steps(job)) {
      for (const auto& node : part.nodes) {
        if (part.id == id) map.push_back({node, std::max(1, part.tasks / length(part.nodes))});
      }
    }
  } else {
    map = controller::step_map(job, id).value_or(NamedMap{});
  }
  if (map.empty()) fail("the controller does not say where step {} is; try again", full_id(job, id));
  return map;
}

void check_layout(const StepSubmission& step, const LaunchPlan& plan, const NamedMap& granted,
                  const NamedMap& made) {
  if (!plan.promises_map || made == granted) return;
  const SrunFlags& flags = step.flags;
  const std::string& option = step.options.placing_option;
  fail("Slurm has laid the step out otherwise than {} asks, so it is not started; try it without {}",
       option.empty() ? flags.arbitrary : option,
       flags.sizing.empty() ? "-m" : "-m, or one of " + shell_line(flags.sizing));
}

void steer_launch(const LaunchPlan& plan) {
  change_options(plan.before_launch);
  for (const auto& [name, value] : plan.srun_variables) setenv(name.c_str(), value.c_str(), 1);
}

}  // namespace steplace
