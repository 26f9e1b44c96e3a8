#pragma once

#include <string>
#include <vector>

namespace steplace {

/// "n[3,1-2]" as n3, n1, n2. Order and repeats are kept, both ways.
std::vector<std::string> expand_hosts(const std::string& list);
std::string fold_hosts(const std::vector<std::string>& names);

}  // namespace steplace
