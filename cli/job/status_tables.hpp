#pragma once

// The nodes and the steps of a job, as `status` and `top` show them.

#include <vector>

#include "cli/output/rows.hpp"
#include "common/core/queue/state.hpp"

namespace steplace {

Json describe_nodes(const State& state);

/// With one row for all the nodes that differ only in name.
Json node_rows(const State& state);
std::vector<Column> node_columns(const Allocation& allocation);

/// For rows from `StepRows`. A column that says nothing of any of `steps` is left out.
std::vector<Column> step_columns(const std::vector<Step>& steps, bool with_ended);

}  // namespace steplace
