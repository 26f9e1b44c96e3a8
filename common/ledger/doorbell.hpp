#pragma once

#include <string>

#include "common/base/file.hpp"

namespace steplace {

/// Wakes a waiting srun from the same host. It carries no news, so a false or lost ring does no harm.
/// It is an abstract socket, which leaves no file behind; inotify allows too few watchers for a long queue.
class Doorbell {
 public:
  Doorbell();

  /// Empty if this host gave us no socket; the waiter then only polls.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] int descriptor() const { return socket_.get(); }

  void ring(const std::string& other) const;
  void silence() const;

 private:
  Descriptor socket_;
  std::string name_;
};

}  // namespace steplace
