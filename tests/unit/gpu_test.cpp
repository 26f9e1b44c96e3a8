// GPUs: Slurm's texts, the vendors' variables, and the choice on a node.

#include "common/base/lists.hpp"
#include "common/binding/gpu_variables.hpp"
#include "common/core/placement/amounts.hpp"
#include "spank/node/gpu_choice.hpp"
#include "tests/unit/support.hpp"

namespace steplace {
namespace {

using Texts = std::map<std::string, std::string>;

IdSet seen_with(const Texts& variables, const Devices& devices) {
  std::string block = std::string("SLURM_STEP_ID=0") + '\0';
  for (const auto& [name, value] : variables) block.append(name).append("=").append(value).push_back('\0');
  return visible_gpus(Variables(block), devices);
}

Texts after_choice(const IdSet& gpus, Texts variables, const Devices& devices) {
  variables["SLURM_STEP_ID"] = "0";
  const auto find = [&](const char* name) {
    return variables.contains(name) ? std::optional(variables[name]) : std::nullopt;
  };
  Texts changed = variables_for(gpus, length(gpus), find, devices);
  changed.merge(variables);
  return changed;
}

/// GPUs 0 and 1 are beside CPUs 2 and 3, and the other two beside CPUs 0 and 1.
Devices crossed() {
  return {.gpus = {{.cpus = "2-3"}, {.cpus = "2-3"}, {.cpus = "0-1"}, {.cpus = "0-1"}}};
}

TEST(Gpus, IndexesOfTheJobs) {
  EXPECT_EQ(parse_gpu_indexes("gpu:4(IDX:0-1,4-5)"), (Texts{{"", "0-1,4-5"}}));
  EXPECT_EQ(parse_gpu_indexes("bw(CNT:1G),gpu:a100:2(IDX:0,3),nic:1(IDX:0),gpu:v100:1(IDX:1)"),
            (Texts{{"a100", "0,3"}, {"v100", "1"}}));
  EXPECT_EQ(parse_gpu_indexes("gpu:a100:0(IDX:N/A),shard:2(0/4,2/4)"), Texts{});
}

TEST(Gpus, ConstrainedDevicesAreNumberedFromZero) {
  const Texts task{{"SLURM_STEP_GPUS", "2,3"}, {"CUDA_VISIBLE_DEVICES", "1"}};
  EXPECT_EQ(seen_with(task, {.are_constrained = true}), IdSet{3});
  EXPECT_EQ(seen_with(task, {}), IdSet{1});
  EXPECT_EQ(seen_with({{"SLURM_STEP_GPUS", "2"}, {"CUDA_VISIBLE_DEVICES", "0"}}, {.are_constrained = true}),
            IdSet{2});
}

TEST(Gpus, ProgramSeesWhatItsWrapperHasChanged) {
  const auto with = [](const char* name, const char* value) {
    Texts task{{name, value}};
    task.insert(
        {{"SLURM_STEP_GPUS", "0,1,2"}, {"CUDA_VISIBLE_DEVICES", "0,1,2"}, {"ZE_AFFINITY_MASK", "0,1,2"}});
    return seen_with(task, {});
  };
  EXPECT_EQ(with("ZE_AFFINITY_MASK", "1.0,1.1"), IdSet{1});
  EXPECT_EQ(with("HIP_VISIBLE_DEVICES", "2"), IdSet{2});
  EXPECT_EQ(with("CUDA_VISIBLE_DEVICES", "1,7,2"), IdSet{1});
  EXPECT_EQ(with("CUDA_VISIBLE_DEVICES", ""), IdSet{});
  EXPECT_EQ(with("CUDA_VISIBLE_DEVICES", "GPU-8932f937"), (IdSet{0, 1, 2}));
  EXPECT_EQ(seen_with({{"SLURM_JOB_GPUS", "0,1"}}, {}), IdSet{});
}

TEST(Gpus, ChoiceIsAmongEachVariablesOwnEntries) {
  const Texts by_slurm{{"SLURM_STEP_GPUS", "4,5,6"},
                       {"CUDA_VISIBLE_DEVICES", "0,1,2"},
                       {"ROCR_VISIBLE_DEVICES", "0,1,2"},
                       {"ZE_AFFINITY_MASK", "9"}};
  for (const bool are_amds : {false, true}) {
    const Devices devices{.are_constrained = true, .are_amds = are_amds};
    Texts task = after_choice({5, 6}, by_slurm, devices);
    EXPECT_EQ(task["ROCR_VISIBLE_DEVICES"], "1,2");
    EXPECT_EQ(task["CUDA_VISIBLE_DEVICES"], are_amds ? "0,1" : "1,2");
    EXPECT_EQ(task["ZE_AFFINITY_MASK"], "9");
    task.erase("ZE_AFFINITY_MASK");
    EXPECT_EQ(seen_with(task, devices), (IdSet{5, 6}));
    task = after_choice({}, by_slurm, devices);
    EXPECT_EQ(task["CUDA_VISIBLE_DEVICES"], "-1");
    EXPECT_EQ(seen_with(task, devices), IdSet{});
  }
}

TEST(Gpus, PicksByTypeAndNearFreeCpus) {
  EXPECT_EQ(pick_gpus({{1, ""}}, {0, 1, 2, 3}, crossed(), {0}), IdSet{2});
  EXPECT_EQ(pick_gpus({{1, "0-1"}, {2, ""}}, {1, 2, 3}, crossed(), {}), (IdSet{1, 2, 3}));
  EXPECT_EQ(pick_gpus({{2, "0-1"}}, {1, 2, 3}, crossed(), {}), std::nullopt);
}

TEST(Gpus, ClosestGoesByTheTasksCpus) {
  EXPECT_EQ(gpus_of_task({1, 2, 3}, "verbose,closest", 0, crossed(), {0}), (IdSet{2, 3}));
  EXPECT_EQ(gpus_of_task({0, 1}, "closest", 0, crossed(), {0}), (IdSet{0, 1}));
  EXPECT_EQ(gpus_of_task({1, 2}, "closest", 1, crossed(), {}), IdSet{2});
}

}  // namespace
}  // namespace steplace
