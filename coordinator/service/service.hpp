#pragma once

#include <functional>
#include <optional>
#include <string>

#include "coordinator/job_queue.hpp"
#include "coordinator/ledger/ledger_writer.hpp"
#include "coordinator/net/client.hpp"
#include "coordinator/recovery.hpp"
#include "coordinator/slurm/job_watch.hpp"
#include "coordinator/slurm/reconciler.hpp"
#include "coordinator/srun_table.hpp"

namespace steplace {

/// Answers the requests of sruns and commands, once the job has been recovered.
class QueueService {
 public:
  /// What it asks of the process around it.
  struct Hooks {
    /// A client that was busy has had its answer.
    std::function<void(const ClientPtr&)> go_on;
    std::function<void(JobWatch::Status)> job_is;
    std::function<void()> superseded;
  };

  QueueService(EventLoop& loop, const Settings& settings, Recovered recovered, Hooks hooks);

  void handle(const ClientPtr& client, const ToCoordinator& message);
  void handle_end_of(Client& client);

  JobQueue& queue() { return queue_; }
  LedgerWriter& ledger() { return ledger_; }
  JobWatch& job() { return job_; }
  /// The sruns that a lost coordinator had have come back, as far as they will.
  void start_granting();

 private:
  using Answer = std::function<void()>;

  static constexpr const char* kController = "the controller, which is away or has just restarted";

  void take(const ClientPtr& client, const request::Submit& submit);
  void take(const ClientPtr& client, const request::Claim& claim);
  void take(const ClientPtr& client, const request::Explain& explain);
  void take(const ClientPtr& client, const request::Pending& pending);
  void take(const ClientPtr& client, const request::Created& created);
  void take(const ClientPtr& client, const request::StartOver& start_over);
  void take(const ClientPtr& client, const request::Leave& leave);
  void take(const ClientPtr& client, const request::Alive& alive);
  void take(const ClientPtr& client, const request::View& view);

  /// Marks `client` as waiting for something. What it returns takes the rest of the work, for when that has
  /// come.
  std::function<void(const Answer&)> defer(const ClientPtr& client, const std::string& waits_for);
  void after_job_check(const ClientPtr& client, const Answer& then);
  void after_reconciling(const ClientPtr& client, const Answer& then);

  void find_model(const ClientPtr& client, const request::Submit& submit);
  void enter(const ClientPtr& client, const request::Submit& submit, const NamedMap& other_jobs_map);
  void answer_waiter(const ClientPtr& client);
  [[nodiscard]] answer::Explanation explanation_for(const Client& client) const;
  void launch(const ClientPtr& client, const request::Created& created);
  void look_into_failure(const ClientPtr& client, const request::Leave& leave, Micros pause);
  void end_step(const ClientPtr& client, int exit_status);
  void say_goodbye(const ClientPtr& client, const answer::Done& done);
  void pass_on(const std::vector<Entry>& entries);
  void watch_deadlines();

  [[nodiscard]] const State& state() const { return queue_.state(); }
  [[nodiscard]] const Step* step_of(const Client& client) const { return state().find(client.ticket); }
  [[nodiscard]] std::string run() const;

  EventLoop* loop_;
  Hooks hooks_;
  Address address_;
  JobQueue queue_;
  SrunTable sruns_;
  LedgerWriter ledger_;
  Reconciler reconciler_;
  JobWatch job_;
  Timer deadline_;
  bool is_granting_ = false;
  bool has_given_notice_ = false;
};

}  // namespace steplace
