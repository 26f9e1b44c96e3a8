#include "spank/srun/component.hpp"

#include <unistd.h>

#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/process.hpp"
#include "common/base/text.hpp"
#include "common/host_list/host_list.hpp"
#include "common/slurm/controller.hpp"
#include "spank/srun/srun_options.hpp"

namespace steplace {
namespace {

/// The words of srun's command line between two colons, which stand for one component or, with a list in
/// --het-group, for several. S_JOB_ARGV fails before the step is created.
struct Clause {
  std::vector<std::string> options;
  std::vector<std::string> command;
  /// Where the next clause starts in `srun_words`; 0 if there is none.
  int next = 0;
  int components_left = 0;
};

Clause& clause() {
  static auto* const current = new Clause;
  return *current;
}

std::string value_among(const std::vector<std::string>& options, std::string_view name) {
  const auto pieces = split(join(options, " "), " =");
  const auto option = std::find_if(pieces.rbegin(), pieces.rend(),
                                   [&](const auto& piece) { return piece.starts_with(name); });
  return option == pieces.rend() || option == pieces.rbegin() ? "" : *std::prev(option);
}

Clause read_clause(int start) {
  const auto words = srun_words();
  const auto command = words.begin() + std::clamp(start + optind, 0, length(words));
  const auto end = std::find(command, words.end(), ":");
  Clause read{{words.begin() + std::min(start, length(words)), command}, {command, end}};
  read.next = end == words.end() ? 0 : static_cast<int>(end - words.begin());
  const std::string groups = value_among(read.options, "--het") + value_among(read.options, "--pack-g");
  read.components_left = groups.empty() || srun::raw_value("het-group").empty()
                             ? 1
                             : length(expand_hosts(groups[0] == '[' ? groups : "[" + groups + "]"));
  return read;
}

}  // namespace

std::vector<std::string> srun_words() {
  return process_words(getpid(), "cmdline");
}

std::optional<std::uint32_t> enclosing_job() {
  const int job = parse_int(srun::value("jobid").value_or("")).value_or(0);
  return job > 0 ? std::optional<std::uint32_t>(job) : std::nullopt;
}

Component next_component() {
  static int highest_group = -1;
  if (clause().components_left <= 0) clause() = read_clause(clause().next);
  Component component;
  // srun reads --het-group by itself, and never marks it as set.
  component.group = std::max(parse_int(srun::raw_value("het-group")).value_or(0), 0);
  component.is_first = highest_group < 0;
  component.has_next = --clause().components_left > 0 || clause().next != 0;
  component.is_in_order = component.group > highest_group;
  highest_group = std::max(highest_group, component.group);
  return component;
}

const std::vector<std::string>& command_words() {
  return clause().command;
}

std::string typed_value(std::string_view name) {
  return value_among(clause().options, name);
}

std::optional<std::uint32_t> announced_job(int group, std::uint32_t member) {
  const auto id_of = [](int some) {
    // An srun that makes the job itself uses the old name.
    const auto id = environment(formatted("SLURM_JOB_ID_HET_GROUP_{}", some));
    return parse_int(id ? *id : environment(formatted("SLURM_JOB_ID_PACK_GROUP_{}", some)).value_or(""));
  };
  // The variables also leak into jobs that a heterogeneous one submits.
  for (int some = 0; id_of(some); ++some) {
    if (id_of(some) == static_cast<int>(member)) return id_of(group);
  }
  return std::nullopt;
}

std::optional<std::uint32_t> job_of(const Component& component, bool may_ask) {
  const auto leader = enclosing_job();
  if (!leader || (component.group == 0 && !component.is_one_of_several())) return leader;
  if (const auto job = announced_job(component.group, *leader)) return job;
  return may_ask ? controller::component_of(*leader, component.group) : std::nullopt;
}

}  // namespace steplace
