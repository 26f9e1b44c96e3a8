#pragma once

// A new coordinator learns the job from the controller and from the ledger, if it has one.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/core/queue/ended_steps.hpp"
#include "common/core/queue/state.hpp"
#include "common/protocol/startup.hpp"
#include "common/slurm/takeover.hpp"
#include "coordinator/ledger/ledger_folder.hpp"

namespace steplace {

struct Recovered {
  Address address;
  /// As the journal has them, or else only the job's nodes.
  State state;
  EndedSteps ended;
  Micros latest_time = 0;
  bool has_journal = false;
  /// Exactly one of these two is set.
  std::shared_ptr<LedgerFolder> folder;
  std::optional<std::string> folder_fault;
  /// What the controller knows and the journal does not.
  std::vector<std::string> lost_nodes;
  std::vector<FoundStep> steps;
};

/// It blocks. Nothing if this process is not needed: the job has a coordinator, or this run of it has no
/// queue.
std::optional<Recovered> recover(const Startup& startup, Address address);

}  // namespace steplace
