#include "coordinator/ledger/ledger_writer.hpp"

#include <algorithm>
#include <csignal>

#include "common/base/error.hpp"
#include "common/base/slow_files.hpp"
#include "common/ledger/journal.hpp"
#include "common/ledger/journal_line.hpp"

namespace steplace {
namespace {

/// Events are written together. An end goes at once, as the job may end with it, and take us along.
constexpr Micros kWriteDelay = 100 * kMillisecond;
constexpr Micros kPublishDelay = 400 * kMillisecond;
constexpr Micros kFirstRetry = 250 * kMillisecond;
constexpr Micros kSlowestRetry = kMinute;
/// While the folder hangs or fails.
constexpr std::size_t kMostUnwrittenBytes = 32 << 20;
constexpr std::size_t kMostEndedKept = 3000;

struct Reopened {
  /// Null if another coordinator has the folder.
  std::shared_ptr<LedgerFolder> folder;
  bool is_empty = false;
};

Reopened open_again(const std::shared_ptr<LedgerFolder>& old, const Settings& settings,
                    const Address& address, const Allocation& run) {
  auto folder = std::make_shared<LedgerFolder>(settings, address);
  if (folder->claim() == LedgerFolder::Holder::another) return {};
  if (old && old->is_journal_intact()) return {old, false};
  // Its tickets are not ours.
  if (const auto other = read_allocation(folder->path())) folder->set_aside(*other, other->same_run(run));
  folder->open_journal(0);
  return {folder, true};
}

}  // namespace

LedgerWriter::LedgerWriter(EventLoop& loop, const State& state, Settings settings, Address address,
                           std::function<void()> superseded)
    : loop_(&loop),
      state_(&state),
      settings_(std::move(settings)),
      address_(std::move(address)),
      superseded_(std::move(superseded)),
      encode_timer_(loop, [this] { work(); }),
      write_timer_(loop,
                   [this] {
                     is_write_due_ = true;
                     work();
                   }),
      publish_timer_(loop,
                     [this] {
                       is_publishing_due_ = true;
                       work();
                     }),
      retry_timer_(loop,
                   [this] {
                     journal_ = Journal::to_be_opened;
                     work();
                   }),
      waiters_timer_(loop, [this] { release_waiters(); }) {
  // Another host may have started a coordinator while this one was stopped.
  loop.on_signal(SIGCONT, [this] { publish_timer_.ring_within(0); });
}

void LedgerWriter::start(std::shared_ptr<LedgerFolder> folder, bool is_empty) {
  folder_ = std::move(folder);
  journal_ = Journal::open;
  unencoded_.clear();
  unwritten_ = is_empty ? header_line(state_->allocation) : "";
  // The journal may lack any of these. A step's arrival replaces all that was known of it.
  if (is_empty || written_ < recorded_) {
    for (const auto& [number, step] : unpublished_) {
      if (number > written_) unwritten_ += entry_line({Event::ended, step});
    }
    for (const auto& [ticket, step] : state_->steps) unwritten_ += entry_line({Event::arrived, step});
  }
  is_write_due_ = true;
  work();
}

void LedgerWriter::record(const std::vector<Entry>& entries) {
  for (const Entry& entry : entries) {
    ++recorded_;
    if (journal_ == Journal::open) unencoded_.push_back(entry);
    if (entry.event != Event::ended) continue;
    is_write_due_ = true;
    unpublished_.push_back({recorded_, entry.step});
    if (unpublished_.size() > kMostEndedKept) unpublished_.pop_front();
  }
  encode_timer_.ring_within(0);
}

void LedgerWriter::encode() {
  for (const Entry& entry : std::exchange(unencoded_, {})) unwritten_ += entry_line(entry);
  if (const auto cause = fault(); cause && unwritten_.size() > kMostUnwrittenBytes) fail_with(*cause);
  if (!unwritten_.empty() && !is_write_due_) write_timer_.ring_within(kWriteDelay);
}

void LedgerWriter::when_written(Micros patience, std::function<void()> then) {
  const bool is_slow = busy_since_ && steady_now() - *busy_since_ > patience;
  if (written_ == recorded_ || journal_ == Journal::failed || is_slow) return then();
  waiters_.push_back(std::move(then));
  waiters_timer_.ring_within(patience);
  is_write_due_ = true;
  work();
}

void LedgerWriter::release_waiters() {
  waiters_timer_.cancel();
  for (const auto& then : std::exchange(waiters_, {})) then();
}

std::optional<std::string> LedgerWriter::fault() const {
  if (fault_ || !busy_since_ || !folder_ || steady_now() - *busy_since_ < kLongestFileWait) return fault_;
  return formatted("{} does not answer", folder_->path());
}

void LedgerWriter::work() {
  encode();
  if (busy_since_ || journal_ == Journal::failed) return;
  if (journal_ == Journal::to_be_opened) return reopen();
  if (is_publishing_due_ && waiters_.empty()) return publish();
  if (std::exchange(is_write_due_, false) && !unwritten_.empty()) write();
}

template <typename Work, typename Then>
void LedgerWriter::on_folder(Work task, Then then) {
  busy_since_ = steady_now();
  loop_->in_background(
      std::move(task),
      [this, then](const auto& attempt) {
        busy_since_.reset();
        then(attempt);
        if (written_ == recorded_ || journal_ == Journal::failed) release_waiters();
        work();
      },
      EventLoop::Worker::journal);
}

void LedgerWriter::write() {
  write_timer_.cancel();
  on_folder([folder = folder_, text = std::exchange(unwritten_, {})] { return folder->append(text); },
            [this, count = recorded_](const auto& check) {
              if (!is_sound(check)) return;
              written_ = count;
              fault_.reset();
              retry_pause_ = 0;
              publish_timer_.ring_within(kPublishDelay);
            });
}

void LedgerWriter::publish() {
  is_publishing_due_ = false;
  on_folder([folder = folder_] { return folder->publish(); },
            [this](const auto& check) {
              if (!is_sound(check)) return;
              while (!unpublished_.empty() && unpublished_.front().number <= written_)
                unpublished_.pop_front();
            });
}

bool LedgerWriter::is_sound(const Attempt<LedgerFolder::Check>& check) {
  if (!check) fail_with(check.error());
  if (check == LedgerFolder::Check::superseded) superseded_();
  if (check == LedgerFolder::Check::lost) journal_ = Journal::to_be_opened;
  return check == LedgerFolder::Check::sound;
}

void LedgerWriter::reopen() {
  const Allocation& allocation = state_->allocation;
  const Allocation run{allocation.job, "", allocation.submitted, allocation.restarts};
  on_folder([this, old = folder_, run] { return open_again(old, settings_, address_, run); },
            [this](const Attempt<Reopened>& attempt) {
              if (!attempt) return fail_with(attempt.error());
              if (!attempt->folder) return superseded_();
              start(attempt->folder, attempt->is_empty);
            });
}

void LedgerWriter::fail_with(const std::string& cause) {
  journal_ = Journal::failed;
  fault_ = cause;
  unencoded_.clear();
  std::string().swap(unwritten_);
  is_publishing_due_ = false;
  publish_timer_.cancel();
  retry_pause_ = std::clamp(2 * retry_pause_, kFirstRetry, kSlowestRetry);
  retry_timer_.ring_within(retry_pause_);
}

}  // namespace steplace
