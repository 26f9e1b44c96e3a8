#pragma once

#include <string>

namespace steplace {

/// Where all users may make folders, another may have taken the name that is `wanted`. The caller's folder is
/// then NAME.1, and so on. With `creates`, no other user can take its place afterwards.
std::string own_folder(const std::string& wanted, bool creates);

}  // namespace steplace
