// Ranks, findings and shares on machines larger than the one that runs the tests.

#include "cli/commands/report/findings.hpp"
#include "common/base/lists.hpp"
#include "follower/confinement.hpp"
#include "follower/spread.hpp"
#include "tests/unit/stored_proc.hpp"

namespace steplace {
namespace {

/// 2 sockets of 4 NUMA nodes of 16 cores. Core C has the CPUs C and C + 128.
class LargeMachine : public testing::Test {
 protected:
  void SetUp() override {
    setenv("HWLOC_SYNTHETIC", "package:2 numa:4 l3:2 core:8 pu:2(indexes=2*128:1*2)", 1);
    topology_ = discover_topology();
  }
  void TearDown() override { unsetenv("HWLOC_SYNTHETIC"); }

  int add_task(int step, int rank, const std::vector<StoredThread>& threads, const std::string& more = "") {
    return proc_.add(step, "app", formatted("SLURMD_NODENAME=n1 SLURM_PROCID={} {}", rank, more), threads);
  }

  std::vector<Finding> findings(const std::string& job_cpus = "0-255") {
    const NodeView view{"n1", topology_, job_cpus, job_cpus, "", {}, proc_.ranks()};
    NodeCpus cpus(topology_, parse_id_list(job_cpus));
    return examine(view, cpus, 42);
  }

  /// With a '!' after each fault.
  std::string kinds(const std::string& job_cpus = "0-255") {
    std::vector<std::string> all;
    for (const Finding& finding : findings(job_cpus)) {
      all.push_back(finding.kind + (finding.is_fault ? "!" : ""));
    }
    return join(all, " ");
  }

  Topology topology_;
  StoredProc proc_;
};

std::string cores(int first, int count) {
  IdSet cpus;
  for (int core = first; core < first + count; ++core) cpus.insert({core, core + 128});
  return format_id_list(cpus);
}

TEST_F(LargeMachine, HasTheKernelsIds) {
  ASSERT_EQ(topology_.size(), 256U);
  EXPECT_EQ(topology_[1], (Cpu{128, 0, 0, 0}));
  EXPECT_EQ(topology_[255], (Cpu{255, 127, 1, 7}));
}

TEST_F(LargeMachine, FullNodeOfOpenMpRanksIsClean) {
  const int step = proc_.add_step("42.0");
  for (int rank = 0; rank < 16; ++rank) {
    std::vector<StoredThread> threads;
    for (int core = 8 * rank; core < 8 * rank + 8; ++core) threads.push_back({cores(core, 1), 900, 'R'});
    threads.push_back({"0-255", 3});
    threads.push_back({"255", 1});
    add_task(step, rank, threads,
             formatted("OMP_PROC_BIND=true SLURM_STEPLACE_LAUNCH=0:{}", cores(8 * rank, 8)));
  }
  EXPECT_EQ(proc_.ranks().size(), 16U);
  EXPECT_EQ(kinds(), "");
}

TEST_F(LargeMachine, TellsSameCpuFromSameCoreFromUnbound) {
  const int step = proc_.add_step("42.0");
  add_task(step, 0, {{"0"}});
  add_task(step, 1, {{"128"}});
  EXPECT_EQ(kinds(cores(0, 1)), "same_core");
  EXPECT_EQ(kinds(cores(0, 2)), "same_core! idle");
  EXPECT_TRUE(says(findings(cores(0, 2))[0].summary, "ranks 0-1 of 42.0 share core 0"));
  add_task(proc_.add_step("42.1"), 0, {{cores(0, 2)}});
  EXPECT_EQ(kinds(cores(0, 2)), "same_core unbound");
  add_task(proc_.add_step("42.2"), 0, {{"128"}});
  EXPECT_EQ(findings(cores(0, 2))[0].summary,
            "rank 1 of 42.0 and rank 0 of 42.2 have only CPU 128 between them");
}

TEST_F(LargeMachine, RanksMayShareASocketButNotOutnumberIt) {
  const int step = proc_.add_step("42.0");
  const int other = proc_.add_step("42.1");
  for (int rank = 0; rank < 4; ++rank) add_task(rank < 2 ? step : other, rank, {{cores(0, 2)}});
  const std::string job = cores(0, 2) + "," + cores(64, 2);
  EXPECT_EQ(kinds(job), "idle");
  add_task(step, 4, {{cores(0, 2)}});
  EXPECT_EQ(kinds(job), "overlap! idle");
}

TEST_F(LargeMachine, StepsWhoseMasksMeetInPartOverlap) {
  add_task(proc_.add_step("42.0"), 0, {{cores(0, 4)}});
  add_task(proc_.add_step("42.1"), 0, {{cores(3, 4)}});
  EXPECT_EQ(findings()[0].summary, "rank 0 of 42.0 and rank 0 of 42.1 share CPUs 3,131");
}

TEST_F(LargeMachine, SuspendedJobIsInNobodysWay) {
  add_task(proc_.add_step("42.0"), 0, {{"0"}});
  add_task(proc_.add_step("7.0"), 0, {{"0", 0, 'T'}});
  EXPECT_EQ(kinds("0"), "");
  add_task(proc_.add_step("8.0"), 0, {{"0"}});
  EXPECT_EQ(kinds("0"), "overlap!");
}

TEST_F(LargeMachine, SpanIsNeedlessOnlyIfAllRanksWouldFit) {
  const int step = proc_.add_step("42.0");
  add_task(step, 0, {{cores(0, 10)}});
  add_task(step, 1, {{cores(10, 10)}});
  EXPECT_EQ(kinds(cores(0, 32)), "numa idle");
  add_task(step, 2, {{cores(20, 10)}});
  EXPECT_EQ(kinds(cores(0, 32)), "idle");
}

TEST_F(LargeMachine, TeamOnOneCpuIsOversubscribedAndOutside) {
  add_task(proc_.add_step("42.0"), 0, {{"0", 500, 'R'}, {"0", 500, 'R'}},
           "GOMP_CPU_AFFINITY=0 SLURM_LOCALID=0 SLURM_CPU_BIND_TYPE=mask_cpu: SLURM_CPU_BIND_LIST=0x30");
  EXPECT_EQ(kinds("4-5"), "outside! drift! oversubscribed! idle");
  EXPECT_TRUE(says(findings("4-5")[0].cause, "GOMP_CPU_AFFINITY"));
}

TEST_F(LargeMachine, FindsRanksUnderLaunchersAndWrappersOnly) {
  const std::string job = "SLURM_JOB_ID=42 SLURMD_NODENAME=n1 ";
  const int script = proc_.add(proc_.add_step("42.batch"), "slurm_script", job);
  proc_.add(script, "tail", job);
  proc_.add(script, "serial (2) x", job, {{"9", 800, 'R'}});
  const int mpirun = proc_.add(script, "mpirun", job);
  proc_.add(proc_.add(mpirun, "srun", job), "srun", job);
  proc_.add(mpirun, "ssh", job);
  const int wrapper =
      proc_.add(mpirun, "run.sh", job + "OMPI_COMM_WORLD_RANK=3", {{"1", 9}}, "/bin/bash ./run.sh");
  proc_.add(wrapper, "tee", job, {{"1"}});
  proc_.add(wrapper, "solver", job, {{"2", 5}});
  // Hydra hands mpirun's variables to every node.
  const int proxy = proc_.add(proc_.add_step("42.3+1"), "hydra_pmi_proxy", job + "SLURM_PROCID=0");
  proc_.add(proxy, "a.out", "SLURMD_NODENAME=n9 OMPI_COMM_WORLD_RANK=3 PMI_RANK=8");
  proc_.add(proc_.add_step("42.4"), "elsewhere", "SLURMD_NODENAME=n2 SLURM_PROCID=0");
  proc_.add(proc_.add(proc_.add_step("42.5"), "python3", job + "SLURM_PROCID=0", {{"0", 90}}), "srun", job);
  // As under hidepid, where slurmstepd is out of sight.
  const int hidden = proc_.add(1, "lone", job + "SLURM_STEP_ID=6 SLURM_PROCID=2 SLURM_TASK_PID=119");
  ASSERT_EQ(hidden, 119);
  // A task that has yet to execute its program, and a probe that has just done so.
  proc_.add(proc_.add_step("42.7"), "worker[1]", "", {{"0"}}, "slurmstepd: [42.7]");
  proc_.add(proc_.add_step("42.8"), "worker[1]", job + "SLURM_STEPLACE_PROBE=1");

  std::vector<std::string> found;
  for (const Rank& rank : proc_.ranks()) {
    found.push_back(
        formatted("{}:{}:{}:{}", step_word(rank.step), rank.rank, rank.program, rank.cpus_allowed));
  }
  EXPECT_EQ(join(found, " "), "batch:-1:serial (2) x:9 6:2:lone:0-255 batch:3:solver:2 3:8:a.out:0-255");
}

TEST(RecordedOverlap, NeedsOneTimeAndStepsThatSlurmLetsMeet) {
  NodeCpus cpus({{0, 0}, {1, 1}}, {});
  const auto task = [&](int step, Micros from, Micros until, bool overlaps) {
    return Binding{.job = 42,
                   .step = step,
                   .mask = &cpus.mask("0"),
                   .from = from,
                   .until = until,
                   .may_meet_others = overlaps};
  };
  EXPECT_TRUE(find_overlaps({task(0, 0, 5, true), task(1, 5, 9, true)}).empty());
  EXPECT_TRUE(find_overlaps({task(0, 0, 6, false), task(1, 5, 9, false)}).empty());
  const std::vector<Binding> met{task(0, 0, 2, true), task(1, 4, 9, false), task(2, 5, 6, true)};
  ASSERT_EQ(find_overlaps(met).size(), 1U);
  EXPECT_EQ(name_ranks(find_overlaps(met)[0].ranks), "rank 0 of 42.1 and rank 0 of 42.2");
}

class Confining : public LargeMachine {
 protected:
  /// Each tenant's CPUs afterwards.
  static std::vector<IdSet> settle(std::vector<ConfinedRank>& tenants, const IdSet& area,
                                   const IdSet& taken = {}) {
    const auto verdicts = find_homes(tenants, area, taken, spread_over);
    std::vector<IdSet> masks;
    for (std::size_t at = 0; at < tenants.size(); ++at) {
      if (verdicts[at].moves) tenants[at].cpus = verdicts[at].home;
      if (tenants[at].takes_share) tenants[at].home = verdicts[at].home;
      masks.push_back(tenants[at].cpus);
    }
    return masks;
  }
};

TEST_F(Confining, SharesFollowTheNumaNodesThatTheJobHas) {
  const IdSet area = parse_id_list(cores(8, 8) + "," + cores(64, 16));
  std::vector<ConfinedRank> ranks(3, {area, {}});
  EXPECT_EQ(settle(ranks, area), (std::vector{parse_id_list(cores(8, 8)), parse_id_list(cores(64, 8)),
                                              parse_id_list(cores(72, 8))}));
}

TEST_F(Confining, OnlyTheIntruderMoves) {
  const IdSet area{4, 5, 6, 7};
  std::vector<ConfinedRank> ranks{{{0}, {}}, {{5}, {}}};
  EXPECT_EQ(settle(ranks, area, {7}), (std::vector<IdSet>{{4, 6}, {5}}));
  ranks = {{{6}, {4, 5}}, {{6}, {6, 7}}};
  EXPECT_EQ(settle(ranks, area), (std::vector<IdSet>{{4, 5}, {6}}));
}

TEST_F(Confining, UnboundTasksOfSrunStayUnboundButNotOnOneCpu) {
  const IdSet area{0, 1, 2, 3};
  std::vector<ConfinedRank> tasks{
      {{0}, area, false}, {{0}, area, false}, {{2}, area, false}, {area, area, false}};
  EXPECT_EQ(settle(tasks, area), (std::vector<IdSet>{{0}, area, {2}, area}));
}

/// Some ranks escape, and others arrive.
void stir(std::vector<ConfinedRank>& ranks, const IdSet& area, Dice& dice) {
  for (ConfinedRank& rank : ranks) {
    if (dice.one_in(4)) rank.cpus = {dice.between(0, 255)};
  }
  for (int count = dice.between(0, 5); count > 0; --count) {
    ranks.push_back(
        {dice.one_in(2) ? area : IdSet{dice.one_in(2) ? *area.begin() : dice.between(0, 255)}, {}});
  }
}

TEST_F(Confining, AnyLaunchEndsUpInsideApartAndAtRest) {
  for (int seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    IdSet area;
    for (int block = dice.between(1, 3); block > 0; --block) {
      add_all(area, parse_id_list(cores(dice.between(0, 120), dice.between(1, 8))));
    }
    std::vector<ConfinedRank> ranks;
    for (int round = 0; round < 3; ++round) {
      stir(ranks, area, dice);
      const auto masks = settle(ranks, area);
      IdSet used;
      for (const IdSet& mask : masks) {
        ASSERT_TRUE(!mask.empty() && is_within(mask, area));
        ASSERT_TRUE(ranks.size() > area.size() || !meet(mask, used));
        add_all(used, mask);
      }
      ASSERT_EQ(settle(ranks, area), masks);
    }
  }
}

TEST(Survey, ChildThatIsEndingLeavesItsRankTheGpus) {
  StoredProc proc;
  const int script = proc.add(proc.add_step("42.0"), "bash",
                              "SLURM_JOB_ID=42 SLURM_STEP_ID=0 SLURMD_NODENAME=n1 SLURM_STEP_GPUS=2");
  proc.add(script, "sleep", "");
  EXPECT_EQ(proc.ranks().at(0).gpus, "2");
}

}  // namespace
}  // namespace steplace
