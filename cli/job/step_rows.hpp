#pragma once

// Steps as rows, for tables, CSV and JSON.

#include <deque>
#include <set>

#include "cli/output/rows.hpp"
#include "common/core/queue/explain.hpp"

namespace steplace {

/// What has become of a step so far, as `history` prints it.
Json describe_course(const Allocation& allocation, const Step& step, Micros time);

/// Describes the steps of `state`, and its ended ones, with what each waits for.
class StepRows {
 public:
  StepRows(const State& state, Micros time);

  /// Only what the tables of `status` and `top` and the lines of `why` have.
  Json brief(const Step& step);
  /// For JSON.
  Json full(const Step& step);

 private:
  struct Answer {
    Request request;
    Reason reason;
    std::string summary;
  };

  const Answer& answer_for(const Step& step);

  const State* state_;
  Micros time_;
  NodeOccupancy occupancy_;
  /// The steps that others name, and so treat otherwise than their like.
  std::set<Ticket> named_;
  /// A sweep has thousands of waiters that ask for the same, and so wait for the same.
  std::deque<Answer> recent_;
  Answer latest_;
};

}  // namespace steplace
