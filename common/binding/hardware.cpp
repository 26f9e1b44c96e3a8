#include "common/binding/hardware.hpp"

#include <dlfcn.h>
#include <sched.h>

#include <memory>

#include "common/base/error.hpp"
#include "common/binding/hwloc_calls.hpp"

namespace steplace {
namespace {

/// The name of every 2.x release.
constexpr const char* kLibrary = "libhwloc.so.15";
static_assert(HWLOC_VERSION_MAJOR == 2);

using Bitmap = std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>;

Bitmap new_bitmap() {
  return {HWLOC(bitmap_alloc)(), HWLOC(bitmap_free)};
}

/// A machine that shows no cores has one for each CPU, and one that shows no sockets has a single one.
int number_of(hwloc_obj_type_t type, const hwloc_obj& cpu) {
  for (const hwloc_obj* above = &cpu; above != nullptr; above = above->parent) {
    if (above->type == type) return static_cast<int>(above->logical_index);
  }
  return type == HWLOC_OBJ_CORE ? static_cast<int>(cpu.logical_index) : 0;
}

}  // namespace

void* hwloc_symbol(const char* name) {
  static void* const library = dlopen(kLibrary, RTLD_NOW | RTLD_LOCAL);
  void* const symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) fail("cannot load {} from {}; install hwloc", name, kLibrary);
  return symbol;
}

IdSet ids_in(hwloc_const_bitmap_t bitmap) {
  IdSet ids;
  for (int id = -1; (id = HWLOC(bitmap_next)(bitmap, id)) >= 0;) ids.insert(ids.end(), id);
  return ids;
}

IdSet parse_id_list(const std::string& list) {
  constexpr int kMostIds = 1 << 16;
  const Bitmap bitmap = new_bitmap();
  const bool sound = HWLOC(bitmap_list_sscanf)(bitmap.get(), list.c_str()) == 0 &&
                     HWLOC(bitmap_weight)(bitmap.get()) >= 0 && HWLOC(bitmap_last)(bitmap.get()) < kMostIds;
  if (!sound) fail("'{}' is not a list of CPUs", list);
  return ids_in(bitmap.get());
}

IdSet parse_hex_mask(const std::string& mask) {
  const Bitmap bitmap = new_bitmap();
  const bool sound = HWLOC(bitmap_taskset_sscanf)(bitmap.get(), mask.c_str()) == 0 &&
                     HWLOC(bitmap_weight)(bitmap.get()) >= 0;
  return sound ? ids_in(bitmap.get()) : IdSet{};
}

std::string format_id_list(const IdSet& ids) {
  const Bitmap bitmap = new_bitmap();
  const auto set = HWLOC(bitmap_set);
  for (const int id : ids) set(bitmap.get(), id);
  const auto print = HWLOC(bitmap_list_snprintf);
  std::string list(print(nullptr, 0, bitmap.get()), '\0');
  print(list.data(), list.size() + 1, bitmap.get());
  return list;
}

Machine load_machine(Detail detail) {
  hwloc_topology_t machine = nullptr;
  if (HWLOC(topology_init)(&machine) != 0) fail("hwloc cannot start: {}", errno_text());
  Machine owned(machine, HWLOC(topology_destroy));
  // The whole machine, also from inside a cpuset. The x86 backend would move the caller from CPU to CPU.
  HWLOC(topology_set_flags)(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  HWLOC(topology_set_components)(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  if (detail == Detail::devices) {
    HWLOC(topology_set_io_types_filter)(machine, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    // These would start the vendors' drivers.
    for (const char* name : {"cuda", "gl", "levelzero", "nvml", "opencl", "rsmi"}) {
      HWLOC(topology_set_components)(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, name);
    }
  }
  if (detail != Detail::caches) HWLOC(topology_set_cache_types_filter)(machine, HWLOC_TYPE_FILTER_KEEP_NONE);
  if (HWLOC(topology_load)(machine) != 0) fail("hwloc cannot read this machine: {}", errno_text());
  return owned;
}

Topology discover_topology() {
  const Machine owned = load_machine(Detail::cpus);
  hwloc_topology_t machine = owned.get();
  Topology topology;
  const int depth = HWLOC(get_type_depth)(machine, HWLOC_OBJ_PU);
  for (const hwloc_obj* cpu = HWLOC(get_obj_by_depth)(machine, depth, 0); cpu != nullptr;
       cpu = cpu->next_cousin) {
    topology.push_back({static_cast<int>(cpu->os_index), number_of(HWLOC_OBJ_CORE, *cpu),
                        number_of(HWLOC_OBJ_PACKAGE, *cpu), HWLOC(bitmap_first)(cpu->nodeset)});
  }
  return topology;
}

IdSet parts_of(const Topology& topology, const IdSet& cpus, int Cpu::* part) {
  IdSet parts;
  for (const Cpu& cpu : topology) {
    if (cpus.contains(cpu.id)) parts.insert(cpu.*part);
  }
  return parts;
}

IdSet widen(const Topology& topology, const IdSet& cpus, int Cpu::* part) {
  const IdSet parts = parts_of(topology, cpus, part);
  IdSet wide;
  for (const Cpu& cpu : topology) {
    if (parts.contains(cpu.*part)) wide.insert(cpu.id);
  }
  return wide;
}

IdSet ids_of(const Topology& topology) {
  IdSet ids;
  for (const Cpu& cpu : topology) ids.insert(cpu.id);
  return ids;
}

bool bind_thread(int thread, const IdSet& cpus) {
  const int count = cpus.empty() ? 1 : *cpus.rbegin() + 1;
  const std::unique_ptr<cpu_set_t, void (*)(cpu_set_t*)> mask(CPU_ALLOC(count),
                                                              [](cpu_set_t* set) { CPU_FREE(set); });
  const std::size_t size = CPU_ALLOC_SIZE(count);
  CPU_ZERO_S(size, mask.get());
  for (const int cpu : cpus) CPU_SET_S(cpu, size, mask.get());
  return sched_setaffinity(thread, size, mask.get()) == 0;
}

}  // namespace steplace
