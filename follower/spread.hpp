#pragma once

// This one links hwloc, whose hwloc_distrib is inline. So the plugin must not call it.

#include <vector>

#include "common/binding/id_set.hpp"

namespace steplace {

/// `count` shares of `cpus`, as far apart as this machine's sockets, NUMA nodes and caches allow.
std::vector<IdSet> spread_over(const IdSet& cpus, int count);

}  // namespace steplace
