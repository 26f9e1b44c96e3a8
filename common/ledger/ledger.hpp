#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "common/base/error.hpp"
#include "common/config/settings.hpp"
#include "common/ledger/doorbell.hpp"
#include "common/ledger/journal.hpp"
#include "common/ledger/roll.hpp"
#include "common/queue/policy.hpp"
#include "common/slurm/controller.hpp"

namespace steplace {

/// The ledger could not be opened, read or written, as opposed to a step being refused.
class LedgerFault : public Error {
 public:
  using Error::Error;
};

/// An srun's access to the ledger of its job's current run.
class Ledger {
 public:
  /// With `starts`, it is started if there is none, and again should it be deleted.
  Ledger(const Settings& settings, std::string shelf, std::uint32_t job, bool starts);

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] const Doorbell& doorbell() const { return doorbell_; }
  /// Whether this process started the ledger.
  [[nodiscard]] bool is_new() const { return is_new_; }

  /// For an srun that is leaving: a ledger that has been deleted stays so.
  void stop_starting() { starts_ = false; }

  using Change = std::function<void(Changes&)>;

  /// Under the lock: makes `change`, runs the scheduler, lets `react` see the outcome, and saves it all. Then
  /// it wakes the sruns concerned. Nothing is saved if any of that throws. False if the job has no ledger.
  /// What the two callbacks throw passes through; every other failure is a `LedgerFault`.
  bool update(const Change& change, const Change& react = nullptr);

  /// Within `update`: enters this process's step.
  Ticket enter(Changes& changes, Request request, std::vector<Link> links = {});
  /// This process's step, if it has one.
  [[nodiscard]] const Step* own_step(const State& state) const { return state.find_by_owner(self_); }

  /// Whether an `update` would show something new about `ticket`. It is cheap, and takes no lock.
  bool has_news_of(Ticket ticket);

  /// False once the journal has been deleted, emptied or set aside. It takes no lock.
  [[nodiscard]] bool is_intact() const;

  /// Asks the controller whether the job has been resized or requeued, or has lost a node. The next `update`
  /// acts on that. False if the job is not running.
  bool check_job();

  /// Deals with dead and stopped sruns, unless another waiter has just done so. True if this one did, in
  /// which case `has_news_of` has skipped what happened meanwhile.
  bool patrol_if_due();
  /// A thorough one also checks whether orphaned steps are on their nodes at all.
  void patrol(bool thorough = false);

 private:
  enum class Outcome { saved, moved };

  bool open();
  Outcome try_update(const Change& change, const Change& react);
  /// Under the lock. Nothing if the ledger had to be set aside.
  std::optional<std::vector<Entry>> save(const Change& change, const Change& react);
  void start(Changes& changes, State& state);
  /// False if the ledger had to be set aside.
  bool square_with_job(Changes& changes);
  void schedule_for_the_living(Changes& changes);

  std::string shelf_;
  std::string folder_;
  std::uint32_t job_;
  bool starts_;
  bool is_new_ = false;
  Policy policy_;
  Process self_;
  bool is_nested_;
  /// Stands for where this srun was started from. Once the controller has confirmed that a ledger is the one
  /// for a context, the ledger notes that, and the job's further sruns need not ask whether it is from an
  /// earlier run. It is empty in a step, which need not ask, and outside the job, where each srun has to.
  std::string context_;
  bool is_current_ = false;
  std::optional<controller::Job> checked_job_;
  Doorbell doorbell_;
  std::optional<Journal> journal_;
  std::optional<Roll> roll_;
};

}  // namespace steplace
