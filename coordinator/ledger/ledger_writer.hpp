#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/core/queue/state.hpp"
#include "coordinator/ledger/ledger_folder.hpp"
#include "coordinator/net/event_loop.hpp"

namespace steplace {

/// Writes the journal behind the queue. While the folder fails, it keeps the latest ended steps, and tries
/// again now and then.
class LedgerWriter {
 public:
  /// `superseded` is called if another coordinator's address is found in the folder.
  LedgerWriter(EventLoop& loop, const State& state, Settings settings, Address address,
               std::function<void()> superseded);

  /// One of these two comes first. `folder` has its journal open.
  void start(std::shared_ptr<LedgerFolder> folder, bool is_empty);
  void start_without_folder(const std::string& cause) { fail_with(cause); }

  void record(const std::vector<Entry>& entries);

  /// Calls `then` once all that has been recorded is written, or after `patience`.
  void when_written(Micros patience, std::function<void()> then);

  /// Why no history is kept at the moment.
  [[nodiscard]] std::optional<std::string> fault() const;
  /// Null until it has had one.
  [[nodiscard]] const LedgerFolder* folder() const { return folder_.get(); }

  struct Ended {
    /// Of its event, among all that were recorded.
    std::int64_t number;
    Step step;
  };
  /// The ended steps that a reader of the ledger may not see yet.
  [[nodiscard]] const std::deque<Ended>& unpublished() const { return unpublished_; }

 private:
  void encode();
  void work();
  void write();
  void publish();
  void reopen();
  template <typename Work, typename Then>
  void on_folder(Work task, Then then);
  bool is_sound(const Attempt<LedgerFolder::Check>& check);
  void fail_with(const std::string& cause);
  void release_waiters();

  EventLoop* loop_;
  const State* state_;
  Settings settings_;
  Address address_;
  std::function<void()> superseded_;
  /// Only the journal's thread calls what may block.
  std::shared_ptr<LedgerFolder> folder_;

  enum class Journal { open, to_be_opened, failed };
  Journal journal_ = Journal::failed;
  std::optional<std::string> fault_;
  Micros retry_pause_ = 0;
  /// When the call on the folder that is under way began.
  std::optional<Micros> busy_since_;

  /// These become lines once the srun that caused them has had its answer.
  std::vector<Entry> unencoded_;
  std::string unwritten_;
  bool is_write_due_ = false;
  bool is_publishing_due_ = false;
  /// Counts of events.
  std::int64_t recorded_ = 0;
  std::int64_t written_ = 0;
  std::deque<Ended> unpublished_;
  std::vector<std::function<void()>> waiters_;

  Timer encode_timer_;
  Timer write_timer_;
  Timer publish_timer_;
  Timer retry_timer_;
  Timer waiters_timer_;
};

}  // namespace steplace
