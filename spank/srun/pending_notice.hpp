#pragma once

#include <future>
#include <string>
#include <thread>

#include "common/queue/step.hpp"

namespace steplace {

/// Says why Slurm holds a step back, unless it is destroyed first. srun itself is blocked in its request by
/// then.
class PendingNotice {
 public:
  PendingNotice(const std::string& ledger_folder, Ticket ticket, Micros delay);
  PendingNotice(const PendingNotice&) = delete;
  PendingNotice& operator=(const PendingNotice&) = delete;
  ~PendingNotice();

 private:
  std::promise<void> cancelled_;
  std::thread thread_;
};

}  // namespace steplace
