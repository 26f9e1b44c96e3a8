#include "coordinator/recovery.hpp"

#include <thread>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/ledger/journal.hpp"
#include "common/protocol/discovery.hpp"
#include "coordinator/net/server.hpp"
#include "coordinator/slurm/job_watch.hpp"

namespace steplace {
namespace {

/// With no file to settle it, only one host may have the coordinator.
void require_script_host(const Startup& startup, const Allocation& allocation,
                         const std::string& folder_fault) {
  const std::string host = controller::script_host(allocation.job, startup.submit_host);
  const NodeFinder finder(allocation);
  const auto own_nodes = finder.matches(this_host());
  const auto is_own = [&](NodeIndex node) { return contains(own_nodes, node); };
  if (host.substr(0, host.find('.')) == this_host() || any_of(finder.matches(host), is_own)) return;
  fail(
      "cannot find or start the job's queue from {}: {}; set {} to a folder that all hosts share, or give "
      "the job's first step, on {}, --track-steps and start this srun from there or from a task",
      this_host(), folder_fault, kStateDirVariable, host);
}

/// Returns where its last whole line ends.
std::int64_t read_journal(Recovered& recovered, const Allocation& allocation) {
  recovered.state = State(allocation);
  recovered.has_journal = true;
  return replay(recovered.folder->path(), allocation, [&](const Entry& entry) {
    const Progress& progress = entry.step.progress;
    recovered.state.apply(entry);
    if (entry.event == Event::ended) recovered.ended.add(entry.step);
    recovered.latest_time = std::max(
        {recovered.latest_time, progress.arrived, progress.granted, progress.started, progress.ended});
  });
}

template <typename Work>
void unless_folder_fails(Recovered& recovered, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    recovered.folder.reset();
    recovered.folder_fault = error.what();
  }
}

}  // namespace

std::optional<Recovered> recover(const Startup& startup, Address address) {
  const Allocation current = controller::load_allocation(startup.job);
  std::vector<std::string> nodes;
  for (const Node& node : current.nodes) nodes.push_back(node.name);
  address.host = reachable_host();
  Recovered recovered{address, State(current)};

  bool has_rival = false;
  unless_folder_fails(recovered, [&] {
    recovered.folder = std::make_shared<LedgerFolder>(startup.settings, address);
    has_rival = recovered.folder->claim() == LedgerFolder::Holder::another;
  });
  if (has_rival) return std::nullopt;
  const auto may_list_steps = std::chrono::steady_clock::now() + std::chrono::microseconds(kLookLifetime);

  if (recovered.folder) {
    const auto known = read_allocation(recovered.folder->path());
    const bool goes_on = known && is_same_job(*known, current, nodes);
    const std::int64_t size = goes_on ? read_journal(recovered, *known) : 0;
    if (known && !goes_on) {
      unless_folder_fails(recovered, [&] { recovered.folder->set_aside(*known, known->same_run(current)); });
    }
    if (recovered.folder && known && !known->same_run(current) && !startup.wants_queue) {
      recovered.folder->withdraw();
      return std::nullopt;
    }
    if (recovered.folder) unless_folder_fails(recovered, [&] { recovered.folder->open_journal(size); });
    std::this_thread::sleep_until(may_list_steps);
  } else {
    require_script_host(startup, current, *recovered.folder_fault);
  }

  recovered.lost_nodes = newly_lost(recovered.state.allocation, nodes);
  recovered.steps = find_steps(startup.job, [&](int id) {
    return recovered.state.find_by_id(id) != nullptr || recovered.ended.has_id(id);
  });
  return recovered;
}

}  // namespace steplace
