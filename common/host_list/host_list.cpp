#include "common/host_list/host_list.hpp"

#include <slurm/slurm.h>

#include <cstdlib>
#include <memory>
#include <type_traits>

#include "common/base/error.hpp"

extern "C" void slurm_xfree(void** memory);

namespace steplace {
namespace {

constexpr int kMostHosts = 4'000'000;

// hostlist_t is the pointer in 22.05, and what it points to later.
using HostList = std::remove_pointer_t<decltype(slurm_hostlist_create(nullptr))>;
using OwnedList = std::unique_ptr<HostList, decltype(&slurm_hostlist_destroy)>;

}  // namespace

std::vector<std::string> expand_hosts(const std::string& list) {
  const OwnedList hosts(slurm_hostlist_create(list.c_str()), slurm_hostlist_destroy);
  if (!hosts) fail("'{}' is not a host list; write it like n[1-3],n7", list);
  if (slurm_hostlist_count(hosts.get()) > kMostHosts) {
    fail("a host list may have {} names at most", kMostHosts);
  }
  std::vector<std::string> names;
  while (char* name = slurm_hostlist_shift(hosts.get())) {
    names.emplace_back(name);
    std::free(name);
  }
  return names;
}

std::string fold_hosts(const std::vector<std::string>& names) {
  const OwnedList hosts(slurm_hostlist_create(nullptr), slurm_hostlist_destroy);
  for (const auto& name : names) slurm_hostlist_push_host(hosts.get(), name.c_str());
  void* text = slurm_hostlist_ranged_string_xmalloc(hosts.get());
  std::string list = text != nullptr ? static_cast<const char*>(text) : "";
  slurm_xfree(&text);
  return list;
}

}  // namespace steplace
