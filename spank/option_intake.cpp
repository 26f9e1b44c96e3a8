#include "spank/option_intake.hpp"

#include <algorithm>
#include <cstdlib>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "spank/srun/srun_options.hpp"

namespace steplace {
namespace {

constexpr const char* kForcedOption = "track-steps";

}  // namespace

std::string job_variable(std::string option) {
  std::replace(option.begin(), option.end(), '-', '_');
  return "SLURM_SPANK__SLURM_SPANK_OPTION_steplace_" + option;
}

void register_options(spank_t spank, spank_opt_cb_f callback) {
  constexpr int kRequired = 1;
  constexpr int kOptional = 2;
  for (int index = 0; index < length(kOptionSpecs); ++index) {
    const OptionSpec& spec = kOptionSpecs.at(index);
    if (spank_context() == S_CTX_ALLOCATOR && !spec.for_jobs) continue;
    // Slurm copies the strings.
    spank_option option{const_cast<char*>(spec.name),
                        const_cast<char*>(spec.argument != nullptr ? spec.argument : "[yes|no]"),
                        const_cast<char*>(spec.help),
                        spec.argument != nullptr ? kRequired : kOptional,
                        index,
                        callback};
    spank_option_register(spank, &option);
  }
}

void forget_enclosing_jobs_defaults() {
  for (const auto& spec : kOptionSpecs) unsetenv(job_variable(spec.name).c_str());
}

OptionIntake::OptionIntake() : by_variables_(given_by_variables()) {}

void OptionIntake::set_site_default(const std::string& option) {
  site_[option] = {"--" + option, {"yes"}};
}

void OptionIntake::take(int index, const char* value) {
  const OptionSpec& spec = kOptionSpecs.at(index);
  const std::string name = spec.name;
  std::string text = value != nullptr ? value : "";
  // sbatch hands on a bare switch as "(null)".
  if (spec.argument == nullptr && (text.empty() || text == "(null)")) text = "yes";

  // Slurm calls back for the job's default first, and does not say that it is one.
  const bool is_default = environment(job_variable(name)) && defaulted_.insert(name).second;
  if (is_default && forced_ && name == kForcedOption) return;
  Given& given = (is_default ? job_ : typed_)[name];
  given.spelling = "--" + name;
  given.values.push_back(text);
}

void OptionIntake::force_callback() {
  if (environment(job_variable(kForcedOption))) return;
  forced_ = true;
  setenv(job_variable(kForcedOption).c_str(), "no", 1);
}

void OptionIntake::send_to_nodes(const std::string& value) {
  const std::string variable = job_variable(kForcedOption);
  const auto before = environment(variable);
  setenv(variable.c_str(), value.c_str(), 1);
  srun::reread_plugins_options();
  if (before) {
    setenv(variable.c_str(), before->c_str(), 1);
  } else {
    unsetenv(variable.c_str());
  }
}

void OptionIntake::drop_placement_defaults() {
  for (const char* option : {"rank0", "placement", "node-order"}) by_variables_.erase(option);
}

GivenOptions OptionIntake::given() const {
  GivenOptions strongest;
  for (const GivenOptions* source : {&typed_, &by_variables_, &job_, &site_}) {
    strongest.insert(source->begin(), source->end());
  }
  return strongest;
}

void OptionIntake::finish_component() {
  for (const auto& spec : kOptionSpecs) unsetenv(variable_of(spec.name).c_str());
  if (forced_) unsetenv(job_variable(kForcedOption).c_str());
  forced_ = false;
  typed_.clear();
  job_.clear();
  defaulted_.clear();
}

OptionIntake& option_intake() {
  static OptionIntake intake;
  return intake;
}

}  // namespace steplace
