// From srun's options to a request, under the counting rules of each release.

#include "common/core/placement/place.hpp"
#include "common/core/queue/failures.hpp"
#include "common/core/request/compose.hpp"
#include "common/core/request/task_count.hpp"
#include "tests/unit/support.hpp"

namespace steplace {
namespace {

constexpr CountingRules k2205{.on_least_nodes = true, .cpus_of_whole_job = true};
constexpr CountingRules k2605{.gpus_of_each_node = true};

/// The map on four idle nodes of 8 CPUs and 4 GPUs.
std::string map_for(SrunFlags flags, const Options& options) {
  Allocation allocation = allocation_of({8, 8, 8, 8});
  allocation.gpus_per_node = 4;
  for (Node& node : allocation.nodes) node.resources.gres = {{"gpu", 4}};
  if (flags.min_nodes == 0) flags.inherited_nodes = 4;
  flags.least_nodes = flags.min_nodes + flags.inherited_nodes;
  Request request = basic_request(options, flags);
  add_spec(request, options, flags, allocation, {});
  const auto map = place(request.spec, idle_offers(allocation, request.demand, request.spec));
  return map ? text_of(*map) : "never";
}

TEST(TaskCount, ReadsTheRanksOfAMultiProgFile) {
  const ProgramRanks ranks = parse_program_ranks("# 99 roles\r\n\n 0,7 a \\\n 88\n1-3\tb 77\n");
  EXPECT_EQ(ranks.named, 8);
  EXPECT_FALSE(ranks.has_rest);
  EXPECT_TRUE(parse_program_ranks("0 a\n* b\n").has_rest);
}

TEST(TaskCount, TasksPerNodeCountOnEitherEndOfARange) {
  SrunFlags flags{.tasks_for_each_node = 2, .counting = k2205, .min_nodes = 1, .max_nodes = 3};
  flags.demand.tasks_per_node = 2;
  EXPECT_EQ(map_for(flags, {}), "n1:1 n2:1");
  flags.counting = k2605;
  EXPECT_EQ(map_for(flags, {}), "n1:2 n2:2 n3:2");
}

TEST(TaskCount, CpusPerTaskFillTheJobOrTheStep) {
  SrunFlags flags{.counting = k2205, .min_nodes = 1, .max_nodes = 1, .has_cpus_per_task = true};
  flags.demand.cpus_per_task = 4;
  EXPECT_EQ(map_for(flags, {}), "never");
  EXPECT_EQ(map_for(flags, {.exclusive = true}), "n1:2");
  flags.counting = k2605;
  EXPECT_EQ(map_for(flags, {}), "n1:2");
}

TEST(TaskCount, JobsGpusRaiseTheCountAndKeepSrunsCyclicDefault) {
  SrunFlags flags{.counting = k2205, .min_nodes = 2, .max_nodes = 2};
  flags.demand.tasks_per_gpu = 1;
  EXPECT_EQ(map_for(flags, {}), "n1:1 n2:1 n1:1 n2:1");
  flags.counting = k2605;
  flags.names_layout = true;
  EXPECT_EQ(map_for(flags, {}), "n1:4 n2:4");
}

Step run_of(const std::string& command, Ticket ticket, Micros arrived, int status) {
  return {ticket,
          {.name = "sim", .command = command},
          {.arrived = arrived, .ended = arrived + 10, .exit_status = status}};
}

Ticket open_among(const std::vector<Step>& ended, const std::vector<const Step*>& live = {}) {
  const Step* failed = open_failure(ended, live, {}, {LinkKind::after_ok, "sim"});
  return failed == nullptr ? kNobody : failed->ticket;
}

TEST(Failures, CountUntilTheSameCommandIsRunAgain) {
  const Step failed = run_of("a", 2, 100, 1);
  const Step retry = run_of("a", 3, 110, 0);
  EXPECT_EQ(open_among({failed, retry}), kNobody);
  EXPECT_EQ(open_among({failed}, {&retry}), kNobody);
  EXPECT_EQ(open_among({failed, run_of("b", 3, 110, 0)}), 2);
  EXPECT_EQ(open_among({failed, run_of("a", 3, 105, 0)}), 2);
  EXPECT_EQ(open_among({failed, run_of("a", 1, 110, 0)}), 2);
  EXPECT_EQ(open_among({failed, retry, run_of("a", 4, 120, 1)}), 4);
  EXPECT_EQ(open_among({run_of("", 2, 100, 1), run_of("", 3, 110, 0)}), 2);
  // A killed srun is missed only later.
  EXPECT_EQ(open_among({run_of("a", 2, 100, kUnknown), run_of("a", 3, 105, 0)}), kNobody);
}

}  // namespace
}  // namespace steplace
