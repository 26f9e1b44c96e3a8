#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/gate/pass.hpp"
#include "spank/orders.hpp"
#include "spank/srun/application.hpp"

namespace steplace {

/// What came of entering a step that Slurm has just created.
struct Landing {
  /// Why it may not run on those nodes; empty if it may.
  std::string conflict;
  Orders orders;
  Pass pass;
  std::vector<std::string> map_lines;
};

/// The last check before any task starts. Nothing if the job has no ledger after all.
std::optional<Landing> land(Ledger& ledger, const Application& application, int id, const NamedMap& map);

/// Where Slurm has put a step. The parts of a heterogeneous one are run together.
NamedMap ask_for_map(std::uint32_t job, int id, bool heterogeneous);

}  // namespace steplace
