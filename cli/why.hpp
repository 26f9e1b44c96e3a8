#pragma once

#include <string>

namespace steplace {

struct WhyOptions {
  std::string step;
  bool json = false;
};

int run_why(const WhyOptions& options);

}  // namespace steplace
