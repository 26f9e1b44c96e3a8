// The build runs this to write the man pages.

#include "cli/command.hpp"
#include "cli/commands/manual/keys.hpp"
#include "cli/output/printing.hpp"
#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/core/request/options.hpp"
#include "common/slurm/site.hpp"

namespace steplace {
namespace {

constexpr const char* kCommandPage = "steplace.1";
constexpr const char* kOptionsPage = "steplace-options.7";
constexpr const char* kKeysPage = "steplace-plugstack.5";

/// Text that can be copied from the page to a shell.
std::string roff(std::string_view text) {
  std::string result = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    if (letter == '\\') {
      result += "\\e";
    } else if (letter == '-') {
      result += "\\-";
    } else if (letter == '\'') {
      result += "\\(aq";
    } else {
      result += letter;
    }
  }
  return result;
}

void print_text_line(const std::string& text) {
  print_line(roff(text));
}

void print_section(const char* heading, const std::string& text = "") {
  print_line(formatted(".SH {}", heading));
  if (!text.empty()) print_text_line(text);
}

void print_item(const std::string& term, const std::string& rest, const std::string& text) {
  print_line(".TP");
  print_line(formatted("\\fB{}\\fR{}", roff(term), roff(rest)));
  print_text_line(text);
}

void print_examples(const Words& lines) {
  print_text(".RS 4\n.EX\n");
  for (const auto& line : lines) print_text_line(line);
  print_text(".EE\n.RE\n");
}

/// "steplace" and "1".
std::pair<std::string, char> name_and_section(std::string_view page) {
  return {std::string(page.substr(0, page.size() - 2)), page.back()};
}

void print_start(const char* page, const char* summary) {
  const auto [name, section] = name_and_section(page);
  print_line(formatted(R"(.TH {} {} "" "steplace {}" "steplace for Slurm {}")", name, section,
                       STEPLACE_VERSION, site::slurm_series()));
  print_section("NAME", formatted("{} - {}", name, summary));
}

void print_end(std::string_view page) {
  print_section("SEE ALSO");
  for (const char* other : {kCommandPage, kKeysPage, kOptionsPage}) {
    const auto [name, section] = name_and_section(other);
    if (other != page) print_line(formatted(".BR {} ({}),", roff(name), section));
  }
  print_text(".BR srun (1)\n.PP\n");
  print_text_line("The full manual is in share/doc/steplace, under the prefix of this installation.");
}

void print_parameter(const Parameter& parameter) {
  std::string preset;
  if (int* const* number = std::get_if<int*>(&parameter.value)) preset = std::to_string(**number);
  if (std::string* const* text = std::get_if<std::string*>(&parameter.value)) preset = **text;
  const Words options = parameter.options();
  const std::string value = parameter.value_name();
  const std::string help = parameter.help + (preset.empty() ? "." : formatted(". Default: {}.", preset));
  if (options.empty()) return print_item(value, "", help);
  const std::string both = parameter.is_positional() ? value + ", " : "";
  print_item(both + join(options, ", "), value.empty() ? "" : " " + value, help);
}

void print_command_page() {
  print_start(kCommandPage, "see and steer the steps of a Slurm job");
  print_section("SYNOPSIS", "steplace COMMAND [JOB[.STEP]] [OPTION...]");
  print_section("DESCRIPTION",
                "steplace gives the steps of one Slurm allocation nodes of their own, a fair queue, a say in "
                "where rank 0 goes, and a true account of what ran where. Its plugin adds options to srun, "
                "and this command shows what they did. Every command has --help, and 'steplace --version' "
                "names the Slurm series that it is for.");
  print_section("COMMANDS");
  for (const Command& command : all_commands()) {
    if (command.group == Group::hidden) continue;
    print_line(".SS steplace " + command.name);
    print_text_line(command.help + ".");
    for (const Parameter& parameter : command.parameters) print_parameter(parameter);
    print_text(".PP\nExamples:\n");
    print_examples(command.examples);
  }
  print_section("ENVIRONMENT");
  print_item("NO_COLOR", "", "If it is not empty, terminals get no colours.");
  print_item("SLURM_JOB_ID", "", "The job, if none is given.");
  print_item("TZ", "", "The time zone of tables, pages and JSON.");
  print_section("EXIT STATUS", "0; 1 where a check finds a problem; 2 for an error.");
}

void print_options_page() {
  print_start(kOptionsPage, "the options that steplace adds to srun");
  print_section("DESCRIPTION",
                "They are for the steps of a job. STEP is a step's name (-J, else its program's) or its id. "
                "A switch takes an optional =yes or =no. The environment, sbatch and salloc give defaults, "
                "which the command line beats. In the queue, --immediate bounds the wait, --nice sets the "
                "priority and --time allows backfill.");
  print_section("OPTIONS");
  for (const OptionSpec& spec : kOptionSpecs) {
    print_item(formatted("--{}", spec.name), spec.argument == nullptr ? "" : formatted("={}", spec.argument),
               formatted("{} Variable: {}.{}", spec.help, variable_of(spec.name),
                         spec.for_jobs ? " sbatch and salloc take it too." : ""));
  }
  print_section("ENVIRONMENT OF TASKS");
  print_item("STEPLACE_RANK0_NODE", "", "The NodeName of rank 0's node.");
  print_item("STEPLACE_NODES", "", "Each of the step's nodes once, in rank order, as a host list.");
  print_section("EXAMPLES");
  print_examples({"srun --node-exclusive -n1 -c8 ./sim &", "srun -n100 --rank0=step:hub ./app &",
                  "srun -n96 --placement=pack --node-order='big[1-2]' ./app"});
}

void print_keys_page() {
  print_start(kKeysPage, "steplace's line in Slurm's plugstack.conf");
  print_section("SYNOPSIS", "optional PREFIX/lib/steplace/steplace.so [KEY=VALUE...]");
  print_section(
      "DESCRIPTION",
      "The line must be the same on the login nodes and the compute nodes. Keep it optional: the plugin "
      "enforces its options all the same, but a build that does not fit an upgraded Slurm is skipped, where "
      "a required one would break every srun. With an unknown key or a bad value, whatever uses steplace "
      "fails and names it; plain steps run as ever. 'steplace doctor' checks the line.");
  print_section("KEYS");
  for (const KeySpec& key : kKeySpecs) print_item(key.name, formatted("={}", key.preset), key.help);
}

int print_page(const std::string& page) {
  if (page == kCommandPage) {
    print_command_page();
  } else if (page == kOptionsPage) {
    print_options_page();
  } else if (page == kKeysPage) {
    print_keys_page();
  } else {
    fail("there is no page '{}'; there are {}, {} and {}", page, kCommandPage, kKeysPage, kOptionsPage);
  }
  print_end(page);
  return 0;
}

Command describe_command() {
  const auto page = std::make_shared<std::string>();
  return {.name = "man-page",
          .group = Group::hidden,
          .help = "Print the source of a man page",
          .parameters = {{"page", page.get(), "Its file name"}},
          .run = calling(print_page, page)};
}

const Registration kRegistration(describe_command);

}  // namespace
}  // namespace steplace
