#pragma once

#include <string>
#include <vector>

namespace steplace {

/// `expand_hosts`, for a list that a user wrote. Slurm guesses at an open bracket, and runs out of memory on
/// ranges that multiply or wrap around, so those are refused first.
std::vector<std::string> expand_users_hosts(const std::string& list);

}  // namespace steplace
