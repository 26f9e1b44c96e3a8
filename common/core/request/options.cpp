#include "common/core/request/options.hpp"

#include <optional>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/core/markers.hpp"
#include "common/core/request/host_pattern.hpp"

namespace steplace {
namespace {

/// One value of one option.
struct Value {
  std::string text;
  /// "--rank0=n3".
  std::string spelled;

  [[nodiscard]] bool is(std::string_view keyword) const { return lower(text) == keyword; }

  /// What follows `prefix`, which must be something.
  [[nodiscard]] std::optional<std::string> after(std::string_view prefix) const {
    if (!lower(text).starts_with(prefix)) return std::nullopt;
    const std::string rest(trim(std::string_view(text).substr(prefix.size())));
    if (rest.empty()) fail("{}: a name must follow '{}'", spelled, prefix);
    return rest;
  }
};

Link link_to(LinkKind kind, const std::string& name) {
  Link link;
  link.kind = kind;
  link.name = name;
  return link;
}

void parse_rank0(const Value& value, Options& options) {
  if (const auto step = value.after("step:")) {
    options.rank0 = Rank0::step;
    options.links.push_back(link_to(LinkKind::join, *step));
  } else if (value.is("batch")) {
    options.rank0 = Rank0::batch;
  } else if (value.is("here")) {
    options.rank0 = Rank0::here;
  } else if (value.is("most-cpus")) {
    options.rank0 = Rank0::most_cpus;
  } else {
    options.rank0 = Rank0::node;
    options.rank0_node = value.after("node:").value_or(value.text);
  }
}

void parse_placement(const Value& value, Options& options) {
  if (const auto step = value.after("like:")) {
    options.placement = Placement::like;
    options.placement_source = *step;
  } else if (const auto path = value.after("file:")) {
    options.placement = Placement::file;
    options.placement_source = *path;
  } else if (value.is("pack") || value.is("spread")) {
    options.placement = value.is("pack") ? Placement::pack : Placement::spread;
  } else {
    fail("{}: unknown placement; use pack, spread, like:STEP or file:PATH", value.spelled);
  }
}

std::vector<std::string> step_names(const Value& value) {
  auto names = split(value.text, ",");
  if (names.empty()) fail("{}: names no step; give a step's name or id", value.spelled);
  return names;
}

void parse_sharing(const Value& value, Options& options) {
  for (const auto& name : step_names(value)) {
    if (lower(name) == "any") {
      options.shares_with_any = true;
    } else {
      options.links.push_back(link_to(LinkKind::share, name));
    }
  }
}

void parse_dependencies(const Value& value, Options& options) {
  LinkKind kind = LinkKind::after;
  for (const auto& item : step_names(value)) {
    const Value word{item, value.spelled};
    // The words of sbatch's --dependency would read as a name that never comes.
    if (word.after("afterok:") || word.after("afterany:")) {
      fail("{}: write ok:STEP to need its success, or just STEP", value.spelled);
    }
    const auto name = word.after("ok:");
    if (name) kind = LinkKind::after_ok;
    options.links.push_back(link_to(kind, name.value_or(item)));
  }
}

void parse_lane(const Value& value, Options& options) {
  const auto colon = value.text.find(':');
  options.lane = lower(trim(value.text.substr(0, colon)));
  if (colon != std::string::npos) options.lane_cap = parse_int(value.text.substr(colon + 1)).value_or(0);
  if (options.lane.empty() || (colon != std::string::npos && options.lane_cap < 1)) {
    fail("{}: write NAME or NAME:MAX_NODES, with a cap of 1 or more", value.spelled);
  }
}

void parse_node_order(const Value& value, Options& options) {
  options.node_order = expand_users_hosts(join(split(value.text, ", "), ","));
  if (options.node_order.empty()) fail("{}: names no node; write it like n[3-4],n1", value.spelled);
}

class Parser {
 public:
  explicit Parser(const GivenOptions& given) : given_(&given) {}

  [[nodiscard]] bool is_on(const std::string& option) const {
    const auto all = values(option);
    if (all.empty()) return false;
    const auto answer = parse_switch(all.back().text);
    if (!answer) fail("{}: must be yes or no", all.back().spelled);
    return *answer;
  }

  /// Parses the last value, or every value of a list. "no" switches a default off. Returns the option as
  /// written.
  std::string parse(const std::string& option, bool is_list, void (*parse_value)(const Value&, Options&),
                    Options& options) const {
    auto all = values(option);
    if (all.empty() || all.back().is("no")) return "";
    if (!is_list) all.erase(all.begin(), all.end() - 1);
    for (const Value& value : all) {
      if (value.text.empty()) fail("{}: the value is empty; srun --help lists what it may be", value.spelled);
      parse_value(value, options);
    }
    return all.back().spelled;
  }

 private:
  [[nodiscard]] std::vector<Value> values(const std::string& option) const {
    std::vector<Value> result;
    const auto given = given_->find(option);
    if (given == given_->end()) return result;
    for (const auto& text : given->second.values) {
      result.push_back({std::string(trim(text)), given->second.spelling + "=" + text});
    }
    return result;
  }

  const GivenOptions* given_;
};

std::string first_given(std::initializer_list<std::string> spellings) {
  for (const auto& spelling : spellings) {
    if (!spelling.empty()) return spelling;
  }
  return "";
}

}  // namespace

std::string variable_of(const std::string& option) {
  std::string name = "STEPLACE_";
  for (const char letter : option) name += letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
  return name;
}

GivenOptions given_by_variables() {
  GivenOptions given;
  for (const auto& spec : kOptionSpecs) {
    const std::string variable = variable_of(spec.name);
    const auto value = environment(variable);
    if (value && !trim(*value).empty()) given[spec.name] = {variable, {*value}};
  }
  if (environment(kHolderMarker)) given[kHolderMarker] = {};
  return given;
}

Options parse_options(const GivenOptions& given) {
  const Parser parser(given);
  Options options;
  options.exclusive = parser.is_on("node-exclusive");
  options.exclusive_by_variable =
      options.exclusive && given.at("node-exclusive").spelling == variable_of("node-exclusive");
  options.show_map = parser.is_on("show-map");
  options.report_bindings = parser.is_on("report-bindings");
  options.confine = parser.is_on("confine");
  options.is_holder = given.contains(kHolderMarker);
  options.track = parser.is_on("track-steps");
  const auto rank0 = parser.parse("rank0", false, parse_rank0, options);
  const auto placement = parser.parse("placement", false, parse_placement, options);
  const auto order = parser.parse("node-order", false, parse_node_order, options);
  const auto sharing = parser.parse("share-with", true, parse_sharing, options);
  const auto after = parser.parse("after-step", true, parse_dependencies, options);
  const auto lane = parser.parse("queue-lane", false, parse_lane, options);
  options.placing_option = first_given({rank0, placement, order});
  options.job_option =
      first_given({options.placing_option, after, lane, options.shares_with_any ? "" : sharing});

  if (!order.empty() && !options.placement_source.empty()) {
    fail("{} fixes the order of the nodes, and so does {}; drop one of them", placement, order);
  }
  // Nothing is kept from a step that blocks nobody, and so --share-with=any overrides an exclusive default.
  if (options.shares_with_any) options.exclusive = false;
  return options;
}

}  // namespace steplace
