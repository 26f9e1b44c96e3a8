#pragma once

// How a subcommand describes itself. The parser, --help, the man pages and completion all come from here.

#include <climits>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace steplace {

using Words = std::vector<std::string>;

/// What the shell offers for a parameter's value.
enum class Completion { nothing, job, step, file, program, key };

struct Parameter {
  /// "-a,--all", or a word without dashes for a positional argument, or both.
  std::string names;
  /// Where its value goes. What is there at first is the default; an option for `Words` may be repeated.
  std::variant<bool*, int*, std::string*, Words*> value;
  std::string help;
  /// For a number.
  int least = 0;
  int most = INT_MAX;
  Completion completion = Completion::nothing;

  /// Those of its names that have dashes.
  [[nodiscard]] Words options() const;
  [[nodiscard]] bool is_positional() const;
  /// "JOB" or "FILE"; empty for a switch.
  [[nodiscard]] std::string value_name() const;
};

/// The headings of --help, in order.
enum class Group { see, run, set_up, hidden };

struct Command {
  std::string name;
  Group group = Group::see;
  std::string help;
  Words examples;
  std::vector<Parameter> parameters;
  /// Returns the exit status.
  std::function<int()> run;
  /// If set, these take the words that are no parameters of ours, and those after "--".
  Words* other_words = nullptr;
  Words* words_after_dashes = nullptr;
};

/// In the order of --help.
const std::vector<Command>& all_commands();

/// A subcommand's file has one of these, which adds it to `all_commands`.
struct Registration {
  explicit Registration(Command (*describe)()) noexcept;
};

/// For `Command::run`.
template <typename Options>
std::function<int()> calling(int (*run)(const Options&), std::shared_ptr<Options> options) {
  return [run, options] { return run(*options); };
}

/// JOB[.STEP], also as -j. A command that has it gets --noheader too.
Parameter job_parameter(std::string& target);
Parameter json_parameter(bool& json);

}  // namespace steplace
