#include "follower/spread.hpp"

#include <hwloc.h>

#include <climits>
#include <memory>

#include "common/base/error.hpp"
#include "common/binding/hardware.hpp"

// GCC 16 misses that hwloc_distrib(), which is inline, goes back one set only after it has made one.
#pragma GCC diagnostic ignored "-Warray-bounds"

namespace steplace {

std::vector<IdSet> spread_over(const IdSet& cpus, int count) {
  const Machine machine = load_machine(Detail::caches);
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> wanted(hwloc_bitmap_alloc(),
                                                                         hwloc_bitmap_free);
  for (const int cpu : cpus) hwloc_bitmap_set(wanted.get(), cpu);
  if (hwloc_topology_restrict(machine.get(), wanted.get(), 0) != 0) {
    fail("this machine has none of CPUs {}", format_id_list(cpus));
  }
  hwloc_obj_t top = hwloc_get_root_obj(machine.get());
  std::vector<hwloc_cpuset_t> sets(count);
  hwloc_distrib(machine.get(), &top, 1, sets.data(), count, INT_MAX, 0);
  std::vector<IdSet> shares;
  for (hwloc_cpuset_t set : sets) {
    IdSet& share = shares.emplace_back();
    for (int cpu = -1; (cpu = hwloc_bitmap_next(set, cpu)) >= 0;) share.insert(cpu);
    hwloc_bitmap_free(set);
  }
  return shares;
}

}  // namespace steplace
