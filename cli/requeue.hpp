#pragma once

#include <string>

namespace steplace {

struct RequeueOptions {
  std::string job;
};

int run_requeue(const RequeueOptions& options);

}  // namespace steplace
