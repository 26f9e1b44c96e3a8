#pragma once

#include <optional>
#include <string>

#include "common/ledger/ledger.hpp"
#include "common/queue/explain.hpp"
#include "spank/srun/application.hpp"

namespace steplace {

/// A step that has waited this long says why.
inline constexpr Micros kQuietWait = 2 * kSecond;

struct Grant {
  Step step;
  /// The names of its nodes, rank by rank.
  NamedMap map;
  /// See `State::opted_in`.
  bool job_opted_in = false;
  bool has_said_why = false;
};

/// Takes one step through the queue.
class Waiter {
 public:
  Waiter(Ledger& ledger, const Application& application) : ledger_(&ledger), application_(&application) {}

  /// Sleeps until the step has its nodes. Nothing if the job has no ledger after all.
  /// It throws if the step is refused, or has waited for `patience` seconds; on a signal it exits.
  std::optional<Grant> wait(std::optional<int> patience, bool quiet);

 private:
  /// These two are false if there is no ledger.
  bool arrive(bool is_impatient);
  bool visit(bool wants_reason);
  void report(Changes& changes);
  void take_in(Changes& changes, bool wants_reason);
  [[nodiscard]] Micros next_pause(Micros last) const;

  Ledger* ledger_;
  const Application* application_;
  Ticket ticket_ = kNobody;
  std::optional<Grant> grant_;
  std::string refusal_;
  Reason reason_;
  std::optional<Micros> link_deadline_;
  /// Whether an srun that cannot ring our doorbell may be the one to grant us nodes.
  bool must_poll_ = false;
  std::size_t crowd_ = 0;
};

/// The map that the step would get, one line a node. Nothing is entered in the ledger.
std::vector<std::string> dry_run(Ledger& ledger, const Application& application);

}  // namespace steplace
