// The coordinator's decisions and placement on generated jobs, at full size and at a tenth of it.

#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include <numeric>

#include "common/core/placement/place.hpp"
#include "tests/bench/generated_job.hpp"

namespace steplace {
namespace {

void report_times(benchmark::State& run, const std::string& name, std::vector<double> seconds) {
  std::sort(seconds.begin(), seconds.end());
  run.counters[name + "_ms"] =
      1000 * std::accumulate(seconds.begin(), seconds.end(), 0.0) / static_cast<double>(seconds.size());
  run.counters[name + "_median"] = 1000 * seconds[seconds.size() / 2];
  run.counters[name + "_p99"] = 1000 * seconds[seconds.size() * 99 / 100];
}

/// A step ends, those that get its nodes start, and as many arrive.
void turn_over(benchmark::State& run) {
  const auto argument = [&](int at) { return static_cast<int>(run.range(at)); };
  GeneratedJob job(argument(0), argument(1), argument(2), argument(3));
  std::vector<double> arrivals{job.arrive()};
  std::vector<double> releases;
  while (run.KeepRunning()) {
    run.SetIterationTime(releases.emplace_back(job.release()));
    job.start_granted();
    while (job.waiters() < argument(1)) arrivals.push_back(job.arrive());
  }
  report_times(run, "arrival", arrivals);
  report_times(run, "release", releases);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  run.counters["peak_MB"] = static_cast<double>(usage.ru_maxrss) / 1024;
}

/// From the request to what srun is told.
void place_ranks(benchmark::State& run) {
  const int nodes = static_cast<int>(run.range(0));
  const Allocation allocation = generated_allocation(nodes);
  const PlacementSpec spec{
      .tasks = 100 * nodes, .plane = static_cast<int>(run.range(1)), .rank0 = {nodes / 2}};
  while (run.KeepRunning()) {
    const RankMap map = place(spec, idle_offers(allocation, {}, spec)).value();
    benchmark::DoNotOptimize(is_slurm_layout(map, spec.plane));
    benchmark::DoNotOptimize(with_names(map, allocation));
    benchmark::DoNotOptimize(pmi_process_mapping(map));
  }
}

BENCHMARK(turn_over)
    ->ArgNames({"nodes", "waiters", "ended", "widest"})
    ->Args({1'000, 500, 100, 1})
    ->Args({1'000, 500, 100, 16})
    ->Args({10'000, 5'000, 100, 1})
    ->Args({10'000, 5'000, 100, 16})
    ->Args({10'000, 5'000, 100'000, 16})
    // Long enough for wide steps to have nodes kept for them.
    ->Iterations(50'000)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK(place_ranks)
    ->ArgNames({"nodes", "cyclic"})
    ->ArgsProduct({{1'000, 10'000}, {0, 1}})
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace steplace
