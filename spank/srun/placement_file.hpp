#pragma once

#include <string>

#include "spank/srun/stall.hpp"

namespace steplace {

/// The text of --placement=file:. It fails if the file is missing, or past the size limit.
std::string read_placement_file(const std::string& path, const Patience& patience);

}  // namespace steplace
