// What the scripts in etc/completion ask. The answer is "files", "programs" or "words" on a line, and then a
// line for each word: the word, a tab, and what it means. The shell picks those that fit.

#include <unistd.h>

#include <set>

#include "cli/command.hpp"
#include "cli/commands/manual/keys.hpp"
#include "cli/job/view.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/core/request/options.hpp"
#include "common/ledger/layout.hpp"
#include "common/slurm/site.hpp"

namespace steplace {
namespace {

/// A shell must not hang on a controller or a folder that does.
constexpr unsigned kSecondsToAnswer = 3;
constexpr std::size_t kMostEndedJobs = 20;
constexpr std::size_t kMostSteps = 200;

void offer(const std::string& word, const std::string& meaning) {
  if (!word.empty() && printable(word) == word) print_text(formatted("{}\t{}\n", word, printable(meaning)));
}

void offer_jobs() {
  require_slurm_conf();
  std::set<std::uint32_t> seen;
  for (const auto& job : controller::jobs_of(geteuid())) {
    if (!job.running) continue;
    seen.insert(job.run.job);
    offer(job.run.alias.empty() ? std::to_string(job.run.job) : job.run.alias, "running on " + job.nodes);
  }
  auto ledgers = list_ledgers(user_state_dir(read_plugstack(site::plugstack_path())));
  ledgers.resize(std::min(ledgers.size(), seen.size() + kMostEndedJobs));
  for (const auto& ledger : ledgers) {
    if (seen.insert(ledger.job).second) offer(std::to_string(ledger.job), "ended");
  }
}

/// `job` is empty for the default one.
void offer_steps(const std::string& job, bool with_ended) {
  const std::string prefix = job.empty() ? "" : job + ".";
  const auto steps = view_job(find_target(job)).steps("", with_ended);
  std::set<std::string> names;
  for (auto step = steps.rbegin(); step != steps.rend() && names.size() < kMostSteps; ++step) {
    if (names.insert(step->request.name).second) offer(prefix + step->request.name, "step");
  }
}

void offer_values(Completion completion, const std::string& typed) {
  if (completion == Completion::file) return print_line("files");
  if (completion == Completion::program) return print_line("programs");
  print_line("words");
  const auto dot = typed.find('.');
  const bool has_job = dot != std::string::npos && is_job_id(typed.substr(0, dot));
  if (completion == Completion::key) {
    for (const KeySpec& key : kKeySpecs) offer(formatted("{}=", key.name), key.help);
  } else if (completion != Completion::nothing && has_job) {
    offer_steps(typed.substr(0, dot), completion == Completion::job);
  } else if (completion == Completion::job) {
    offer_jobs();
  } else if (completion == Completion::step) {
    offer_steps("", false);
  }
}

void offer_options(const Command& command) {
  print_line("words");
  offer("--help", "Show the options");
  for (const Parameter& parameter : command.parameters) {
    for (const auto& name : parameter.options()) {
      if (name.starts_with("--")) offer(name, parameter.help);
    }
  }
  if (command.other_words == nullptr) return;
  for (const OptionSpec& spec : kOptionSpecs) {
    offer(formatted("--{}{}", spec.name, spec.argument == nullptr ? "" : "="), spec.help);
  }
}

/// `before` has the words between the command's name and the one that is being typed.
void complete_parameter(const Command& command, const Words& before, const std::string& typed) {
  if (contains(before, "--")) {
    return offer_values(before.back() == "--" ? Completion::program : Completion::file, typed);
  }
  Completion completion = Completion::nothing;
  for (const Parameter& parameter : command.parameters) {
    if (!before.empty() && contains(parameter.options(), before.back()) && !parameter.value_name().empty()) {
      return offer_values(parameter.completion, typed);
    }
    if (parameter.is_positional()) completion = parameter.completion;
  }
  if (typed.starts_with('-') || completion == Completion::nothing) return offer_options(command);
  offer_values(completion, typed);
}

int complete(const Words& words) {
  alarm(kSecondsToAnswer);
  if (words.size() < 2) print_line("words");
  for (const Command& command : all_commands()) {
    if (command.group == Group::hidden) continue;
    if (words.size() < 2) {
      offer(command.name, command.help);
    } else if (command.name == words[0]) {
      complete_parameter(command, {words.begin() + 1, words.end() - 1}, words.back());
    }
  }
  return 0;
}

Command describe_command() {
  const auto words = std::make_shared<Words>();
  Command command{.name = "complete",
                  .group = Group::hidden,
                  .help = "Print what may stand for the last of the words after --",
                  .run = calling(complete, words)};
  command.words_after_dashes = words.get();
  return command;
}

const Registration kRegistration(describe_command);

}  // namespace
}  // namespace steplace
