#include "cli/commands/history/rows.hpp"
#include "cli/commands/history/usage.hpp"
#include "tests/unit/support.hpp"

namespace steplace {
namespace {

constexpr Micros kStart = 1000 * kSecond;
using IdleSeconds = decltype(Usage::idle);

/// The seconds at which it arrived, was granted, started and ended; kUnknown for never.
Step& add_step(std::vector<Step>& steps, RankMap map, std::array<int, 4> seconds) {
  const auto at = [&](std::size_t index) {
    return seconds.at(index) < 0 ? 0 : kStart + seconds.at(index) * kSecond;
  };
  Step& step = steps.emplace_back();
  step.ticket = std::ssize(steps);
  step.request.picker = Picker::queue;
  step.progress = {
      .map = std::move(map), .arrived = at(0), .granted = at(1), .started = at(2), .ended = at(3)};
  return step;
}

TEST(Usage, GivesEachIdleSecondOneCause) {
  std::vector<Step> steps;
  add_step(steps, {{0, 1}}, {0, 0, 1, 10});
  add_step(steps, {{0, 2}, {1, 2}}, {3, 10, 10, 20});
  add_step(steps, {{1, 1}}, {25, 25, 25, 40});
  const Usage usage = measure_usage(allocation_of({2, 2}), steps, 0);
  EXPECT_EQ(usage.total, 80);
  EXPECT_EQ(usage.busy, 9 + 20 + 15);
  EXPECT_EQ(usage.idle, (IdleSeconds{1, 7, 0, 0, 3 + 10, 15}));
  EXPECT_EQ(usage.cpus_total, 160);
  EXPECT_EQ(usage.cpus_asked, 9 + 40 + 15);
}

TEST(Usage, TellsCapsAndDependenciesFromLackOfNodes) {
  std::vector<Step> steps;
  add_step(steps, {{0, 1}}, {0, 0, 0, 10});
  add_step(steps, {{0, 1}}, {0, 10, 10, 30});
  for (Step& step : steps) step.request = {.picker = Picker::queue, .lane = "sweep", .lane_cap = 1};
  add_step(steps, {{0, 1}}, {0, 32, 32, 32}).progress.links = {{LinkKind::after, "", {2}, true, true}};
  EXPECT_EQ(measure_usage(allocation_of({2, 2}), steps, 0).idle, (IdleSeconds{0, 4, 10, 20, 0, 0}));
}

TEST(Usage, WaitingForANameIsADependency) {
  for (const LinkKind kind : {LinkKind::share, LinkKind::join, LinkKind::like}) {
    std::vector<Step> steps;
    add_step(steps, {}, {0, kUnknown, kUnknown, 10}).progress.links = {{kind, "never"}};
    EXPECT_EQ(measure_usage(allocation_of({2}), steps, 0).idle, (IdleSeconds{0, 0, 0, 10, 0, 0}));
  }
}

TEST(Usage, CountsASharedNodeOnceAndLiveStepsUntilNow) {
  std::vector<Step> steps;
  add_step(steps, {{0, 2}}, {0, 0, 0, kUnknown});
  add_step(steps, {{0, 2}}, {2, 2, 2, 6});
  const Usage usage = measure_usage(allocation_of({2}), steps, kStart + 10 * kSecond);
  EXPECT_EQ(usage.busy, 10);
  EXPECT_EQ(usage.cpus_asked, 20);
}

TEST(Usage, AddsUpWhateverTheClocksSay) {
  for (int round = 0; round < 200; ++round) {
    std::mt19937 random(round);
    const auto any = [&](int limit) { return static_cast<int>(random() % limit); };
    std::vector<Step> steps;
    while (steps.size() < 8) add_step(steps, {{any(3), 1}}, {any(20), any(20) - 2, any(20) - 2, any(20) - 2});
    const Usage usage = measure_usage(allocation_of({2, 2, 2}), steps, 0);
    double sum = usage.busy;
    for (const double idle : usage.idle) {
      EXPECT_GE(idle, 0);
      sum += idle;
    }
    EXPECT_EQ(sum, usage.total);
  }
}

TEST(Rows, StepsThatShareANodeGetRowsOfTheirOwn) {
  std::vector<Step> steps;
  add_step(steps, {{1, 1}}, {0, 0, 0, 10});
  add_step(steps, {{2, 1}, {1, 1}, {0, 1}}, {5, 5, 5, 15});
  add_step(steps, {{1, 1}}, {0, 10, 10, 20});
  add_step(steps, {}, {0, kUnknown, kUnknown, 3});
  const Rows rows = assign_rows(allocation_of({2, 2, 2}), steps, kStart + 20 * kSecond);
  EXPECT_EQ(rows.first_of_node, (std::vector{0, 1, 3, 4}));
  EXPECT_EQ(rows.bands, (std::vector<std::vector<Band>>{{{1, 1}}, {{0, 1}, {2, 2}}, {{1, 1}}, {}}));
}

}  // namespace
}  // namespace steplace
