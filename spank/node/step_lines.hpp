#pragma once

// A step's tasks on a node gather their records in memory that they share, and the last of them writes all to
// the ledger. So 128 tasks cost the state folder no more than one.

#include <optional>
#include <string>

namespace steplace {

/// In slurmstepd, before it forks the tasks.
void make_room_for_lines(int tasks);

/// In a task. The last one gets the lines of all.
std::optional<std::string> add_task_line(const std::string& line);

}  // namespace steplace
