#pragma once

#include <string>

namespace steplace {

struct ReportOptions {
  std::string target;
  bool json = false;
};

int run_report(const ReportOptions& options);

}  // namespace steplace
