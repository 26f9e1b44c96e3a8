#pragma once

// A job's usage in words, for the terminal and for the page.

#include <string>

#include "cli/commands/history/usage.hpp"

namespace steplace {

/// "0.4 s", "12.0 min" or "3.5 h".
std::string duration_text(Micros span);

/// "87.5%".
std::string percent(double part, double whole);

/// Node time in the unit that suits a job of this size: hours, unless it is too small for that.
class NodeTime {
 public:
  explicit NodeTime(const Usage& usage);

  [[nodiscard]] const char* unit() const { return in_hours_ ? "node-hours" : "node-seconds"; }
  [[nodiscard]] std::string operator()(double node_seconds) const;

 private:
  bool in_hours_;
};

/// "Job 42: 12 steps on 4 nodes in 3.5 h from …".
std::string span_sentence(const Allocation& allocation, std::size_t steps, const Usage& usage);
/// "Utilisation: …".
std::string utilisation_sentence(const Usage& usage);

}  // namespace steplace
