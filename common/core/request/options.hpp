#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "common/core/queue/step.hpp"

namespace steplace {

struct OptionSpec {
  const char* name;
  /// Null for a switch, which takes an optional yes or no.
  const char* argument;
  /// Whether sbatch and salloc take it, as a default for the job's steps.
  bool for_jobs;
  const char* help;
};

inline constexpr std::array kOptionSpecs{
    OptionSpec{"node-exclusive", nullptr, true,
               "Give the step nodes of its own: no other step of the job runs on them. It queues for them."},
    OptionSpec{"share-with", "STEP[,...]", false,
               "Let this step and the named ones share nodes. With 'any' it never waits and never blocks."},
    OptionSpec{"rank0", "WHERE", false, "Put rank 0 on NODE, 'batch', 'here', 'most-cpus' or 'step:STEP'."},
    OptionSpec{"placement", "HOW", false, "Place the tasks by 'pack', 'spread', 'like:STEP' or 'file:PATH'."},
    OptionSpec{"node-order", "HOSTLIST", false,
               "Take free nodes in this order, and number the ranks that way."},
    OptionSpec{"after-step", "[ok:]STEP[,...]", false,
               "Start once those steps have ended; with 'ok:', only if they succeeded."},
    OptionSpec{"queue-lane", "NAME[:MAX_NODES]", false,
               "Queue in this lane. Lanes share the nodes fairly, each up to its cap."},
    OptionSpec{"show-map", nullptr, false,
               "Print the rank-to-node map before launch. With --test-only, launch nothing."},
    OptionSpec{"report-bindings", nullptr, true,
               "Print each task's real CPUs to stderr, and follow its processes for 'steplace report'."},
    OptionSpec{"confine", nullptr, true,
               "Give the ranks that an mpirun starts separate shares of the step's CPUs, and keep every "
               "thread inside those."},
    OptionSpec{"track-steps", nullptr, true,
               "Start the job's ledger, for 'steplace status' and 'steplace report'."},
};

/// "STEPLACE_NODE_EXCLUSIVE" for "node-exclusive".
std::string variable_of(const std::string& option);

/// What one source says of an option.
struct Given {
  /// "--rank0" or "STEPLACE_RANK0", for messages.
  std::string spelling;
  /// One for each time that the option was given.
  std::vector<std::string> values;
};

/// By option name.
using GivenOptions = std::map<std::string, Given>;

GivenOptions given_by_variables();

enum class Rank0 { anywhere, node, batch, here, most_cpus, step };
enum class Placement { slurm, pack, spread, like, file };

/// Our options of one step, checked as far as that goes without knowing the job.
struct Options {
  bool exclusive = false;
  /// Whether the environment says so. It is set for tools, whose sruns were not written for us.
  bool exclusive_by_variable = false;
  bool shares_with_any = false;
  Rank0 rank0 = Rank0::anywhere;
  std::string rank0_node;
  Placement placement = Placement::slurm;
  /// The step of `like:`, or the path of `file:`.
  std::string placement_source;
  std::vector<std::string> node_order;
  std::vector<Link> links;
  std::string lane;
  int lane_cap = 0;
  bool show_map = false;
  /// --show-map with --test-only.
  bool dry_run = false;
  bool report_bindings = false;
  bool confine = false;
  bool track = false;
  /// The step of `steplace run`.
  bool is_holder = false;

  /// An option that says where ranks go, as the user wrote it; empty if there is none.
  std::string placing_option;
  /// An option that makes sense only among the steps of a job.
  std::string job_option;

  /// Whether the step needs us to pick its nodes.
  [[nodiscard]] bool steers() const {
    return exclusive || shares_with_any || dry_run || is_holder || !job_option.empty();
  }
  [[nodiscard]] bool any() const { return steers() || show_map || report_bindings || confine || track; }
};

Options parse_options(const GivenOptions& given);

}  // namespace steplace
