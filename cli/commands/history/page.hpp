#pragma once

#include <string>
#include <vector>

#include "cli/commands/history/usage.hpp"

namespace steplace {

/// One HTML page that loads nothing and has no script. A `path` of "-" is stdout.
void write_page(const std::string& path, const Allocation& allocation, const std::vector<Step>& steps,
                const Usage& usage);

}  // namespace steplace
