#include <bit>

#include "common/base/lists.hpp"
#include "common/binding/choice.hpp"
#include "common/core/placement/place.hpp"
#include "tests/unit/support.hpp"

namespace steplace {
namespace {

PlacementSpec spec_for(int tasks, Rule rule) {
  PlacementSpec spec;
  spec.tasks = tasks;
  spec.rule = rule;
  return spec;
}

Offers idle(const std::vector<int>& rooms) {
  return idle_offers(allocation_of(rooms), {}, {});
}

std::string placed(const PlacementSpec& spec, const Offers& offers) {
  const auto map = place(spec, offers);
  return map ? text_of(*map) : "waits";
}

TEST(Place, EachRuleOnUnevenNodes) {
  EXPECT_EQ(placed(spec_for(9, Rule::widest), idle({2, 8, 4})), "n1:2 n2:4 n3:3");
  EXPECT_EQ(placed(spec_for(9, Rule::fewest), idle({2, 8, 4})), "n1:2 n2:7");
  EXPECT_EQ(placed(spec_for(9, Rule::pack), idle({2, 8, 4})), "n2:8 n3:1");
}

TEST(Place, WaitsRatherThanTakeMoreNodes) {
  Offers offers = idle({2, 8, 4});
  offers[1].free = 0;
  EXPECT_EQ(placed(spec_for(6, Rule::pack), offers), "waits");
  EXPECT_EQ(placed(spec_for(4, Rule::pack), offers), "n3:4");
  EXPECT_EQ(useful_nodes(spec_for(6, Rule::pack), offers), (std::vector<bool>{false, true, false}));
}

TEST(Place, JoinerPutsOnItsFirstNodeOnlyWhatFitsNowhereElse) {
  PlacementSpec spec = spec_for(5, Rule::pack);
  spec.rank0.push_back(1);
  spec.rank0_alone = true;
  EXPECT_EQ(placed(spec, idle({2, 8, 4})), "n2:1 n3:4");
  spec.tasks = 9;
  EXPECT_EQ(placed(spec, idle({2, 8, 4})), "n2:3 n3:4 n1:2");
}

TEST(Place, DealsPlanes) {
  PlacementSpec spec = spec_for(7, Rule::widest);
  spec.plane = 2;
  EXPECT_EQ(placed(spec, idle({4, 4})), "n1:2 n2:2 n1:2 n2:1");
}

/// The size of the smallest set of nodes that holds the step, by trying every set.
std::optional<int> fewest_by_search(const PlacementSpec& spec, const Offers& offers, int Offer::* size,
                                    int only_count = 0) {
  std::optional<int> fewest;
  for (unsigned set = 1; set < 1U << offers.size(); ++set) {
    const int count = std::popcount(set);
    const auto has = [&](NodeIndex node) { return (set >> node & 1U) != 0; };
    int tasks = 0;
    bool sound =
        all_of(spec.required, has) && all_of(spec.rank0, has) && (only_count == 0 || count == only_count);
    for (NodeIndex node = 0; node < length(offers); ++node) {
      tasks += has(node) ? offers[node].*size : 0;
      sound = sound && (!has(node) || offers[node].*size > 0);
    }
    const bool allowed =
        count >= spec.min_nodes && count <= spec.tasks && (spec.max_nodes == 0 || count <= spec.max_nodes);
    if (sound && allowed && tasks >= spec.tasks) fewest = std::min(fewest.value_or(count), count);
  }
  return fewest;
}

std::pair<PlacementSpec, Offers> random_case(Dice& dice) {
  Offers offers(dice.between(1, 7));
  for (Offer& offer : offers) {
    offer.room = dice.between(0, 8);
    offer.free = dice.one_in(3) ? dice.between(0, offer.room) : offer.room;
    offer.cost = dice.between(0, 2);
  }
  PlacementSpec spec = spec_for(dice.between(1, 20), dice.one_in(2) ? Rule::pack : Rule::fewest);
  spec.plane = dice.between(0, 2);
  if (dice.one_in(4)) spec.min_nodes = spec.max_nodes = dice.between(1, 4);
  if (dice.one_in(4)) spec.required.push_back(dice.between(0, length(offers) - 1));
  if (dice.one_in(4)) spec.rank0.push_back(dice.between(0, length(offers) - 1));
  return {spec, offers};
}

void expect_true_fewest(const PlacementSpec& spec, const Offers& offers, int& placements) {
  const auto fewest = fewest_by_search(spec, offers, &Offer::room);
  ASSERT_EQ(node_count(spec, offers), fewest);
  const auto map = place(spec, offers);
  ASSERT_EQ(map.has_value(), fewest && fewest_by_search(spec, offers, &Offer::free, *fewest));
  if (!map) return;
  ++placements;
  ASSERT_EQ(std::pair(task_count(*map), length(shares(*map))), std::pair(spec.tasks, *fewest));
  ASSERT_TRUE(all_of(shares(*map),
                     [&](const steplace::Run& share) { return share.tasks <= offers[share.node].free; }));
  ASSERT_TRUE(all_of(spec.required, [&](NodeIndex node) { return contains(nodes_of(*map), node); }));
  ASSERT_TRUE(spec.rank0.empty() || map->front().node == spec.rank0[0]);
}

TEST(PlaceProperty, FindsTheTrueFewestNodesWheneverTheyAreFree) {
  int placements = 0;
  for (int seed = 0; seed < 20000; ++seed) {
    Dice dice(seed);
    const auto [spec, offers] = random_case(dice);
    ASSERT_NO_FATAL_FAILURE(expect_true_fewest(spec, offers, placements)) << "seed " << seed;
  }
  EXPECT_GT(placements, 5000);
}

TEST(Room, CountsEveryLimit) {
  Node node;
  node.threads_per_core = 2;
  node.resources = {16, 4000, {{"gpu", 3}}};
  const auto room_for = [&](const Demand& demand) { return room(demand, node, node.resources); };
  EXPECT_EQ(room_for({.cpus_per_task = 3}), 5);
  EXPECT_EQ(room_for({.cpus_per_task = 3, .threads_per_core = 1}), 2);
  EXPECT_EQ(room_for({.tasks_per_core = 1}), 8);
  EXPECT_EQ(room_for({.cpus_per_task = 2, .memory_per_cpu = 600}), 3);
  EXPECT_EQ(room_for({.memory_per_node = 4001}), 0);
  EXPECT_EQ(room_for({.gres_per_task = {{"gpu", 2}}}), 1);
  EXPECT_EQ(room_for({.gres_per_node = {{"nic", 1}}}), 0);
}

TEST(RankMap, KnowsSlurmsOwnLayouts) {
  EXPECT_TRUE(is_slurm_layout({{0, 2}, {2, 1}}, 0));
  EXPECT_TRUE(is_slurm_layout({{0, 1}, {2, 1}, {0, 1}}, 1));
  EXPECT_FALSE(is_slurm_layout({{0, 1}, {2, 2}}, 0));
  EXPECT_FALSE(is_slurm_layout({{2, 1}, {0, 1}}, 0));
}

TEST(RankMap, ProcessMappingStaysShortOrSafe) {
  EXPECT_EQ(pmi_process_mapping({{2, 2}, {0, 2}, {1, 1}}), "(vector,(0,2,2),(2,1,1))");
  EXPECT_EQ(pmi_process_mapping(deal({{5, 9000}, {3, 9000}}, 1)), "(vector,(0,2,1))");
  RankMap ragged;
  for (int node = 0; node < 400; ++node) ragged.push_back({node, 1 + node % 2});
  EXPECT_EQ(pmi_process_mapping(ragged), "(vector,(0,600,1))");
}

/// Two sockets of two cores. As on most such machines, a core's second thread has a high id.
Topology two_sockets() {
  Topology topology;
  for (int core = 0; core < 4; ++core) {
    for (const int id : {core, core + 4}) topology.push_back({id, core, core / 2, core / 2});
  }
  return topology;
}

TEST(Binding, ApartPrefersAnIdleCoreThenAnIdleThread) {
  EXPECT_EQ(choose_apart(two_sockets(), {}, {}), IdSet{7});
  EXPECT_EQ(choose_apart(two_sockets(), {.cpus = 2}, {.set_apart = {{7}}}), (IdSet{2, 6}));
  EXPECT_EQ(choose_apart(two_sockets(), {}, {.set_apart = {{7}}, .bound_by_slurm = {{0, 1, 2, 4, 5, 6}}}),
            IdSet{3});
  EXPECT_EQ(choose_apart(two_sockets(), {.cpus = 2, .threads_per_core = 1}, {.ancestors = {{0, 1, 4, 5}}}),
            (IdSet{0, 1}));
}

TEST(Binding, BlockFillsTheJobsFirstCores) {
  const Topology job = cpus_of_cores(two_sockets(), {1, 2, 3});
  EXPECT_EQ(choose_in_block(job, {.cpus = 2}, 1, 2, Rounding::each_task), (IdSet{2, 6}));
  EXPECT_EQ(format_id_list(choose_in_block(job, {.cpus = 3}, 0, 1, Rounding::each_task)), "1-2,5-6");
}

TEST(Binding, BlockIsAsLargeAsTheReleaseRoundsIt) {
  const auto second_of_two = [](Rounding rounding) {
    return format_id_list(choose_in_block(two_sockets(), {.cpus = 3, .unit = Unit::core}, 1, 2, rounding));
  };
  EXPECT_EQ(second_of_two(Rounding::each_task), "2-3,6-7");
  EXPECT_EQ(second_of_two(Rounding::whole_step), "0,2,4,6");
}

}  // namespace
}  // namespace steplace
