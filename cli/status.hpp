#pragma once

#include <string>

namespace steplace {

struct StatusOptions {
  std::string target;
  bool all = false;
  bool json = false;
};

int run_status(const StatusOptions& options);

}  // namespace steplace
