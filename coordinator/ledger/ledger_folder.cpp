#include "coordinator/ledger/ledger_folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "common/base/error.hpp"
#include "common/base/nfs_cache.hpp"
#include "common/base/slow_files.hpp"
#include "common/ledger/layout.hpp"
#include "common/protocol/channel.hpp"

namespace steplace {
namespace {

/// False if it exists.
bool create_exclusively(const std::string& path, const std::string& text) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file && errno == EEXIST) return false;
  if (file && write(file.get(), text.data(), text.size()) == std::ssize(text)) return true;
  const std::string cause = errno_text();
  if (file) unlink(path.c_str());
  fail("cannot write {}: {}", path, cause);
}

/// Its maker may be about to write it.
std::optional<Address> await_address(const std::string& path, std::uint32_t job) {
  for (std::chrono::milliseconds pause(1); pause.count() <= 1024; pause *= 2) {
    refresh_way_to(path);
    if (auto address = parse_address(read_file(path).value_or(""), job)) return address;
    std::this_thread::sleep_for(pause);
  }
  return std::nullopt;
}

}  // namespace

LedgerFolder::LedgerFolder(const Settings& settings, Address address)
    : address_(std::move(address)), state_dir_(usual_state_dir(settings)) {
  if (!peek(state_dir_, ".").is_answered) fail("{} does not answer", state_dir_);
  state_dir_ = own_state_dir(settings, state_dir_, true);
  path_ = ledger_folder(state_dir_, address_.job);
  make_private_folder(path_);
}

// A dead coordinator's place goes to whoever creates the file that is named after it.
LedgerFolder::Holder LedgerFolder::claim() const {
  const std::string text = encode(address_) + "\n";
  const std::string main = address_path(path_);
  std::string place = main;
  while (!create_exclusively(place, text)) {
    const auto holder = await_address(place, address_.job);
    if (holder == address_) break;
    if (holder && std::holds_alternative<Channel>(Channel::dial(*holder))) return Holder::another;
    place = formatted("{}.after-{:x}", main, std::hash<std::string>()(holder ? holder->greeting : place));
  }
  if (place != main) replace_file(main, text);
  return Holder::we;
}

void LedgerFolder::withdraw() const {
  for (const auto& name : list_folder(path_)) {
    if (name.starts_with(base_name(address_path(path_)))) unlink(formatted("{}/{}", path_, name).c_str());
  }
  rmdir(path_.c_str());
}

void LedgerFolder::set_aside(const Allocation& run, bool is_current_run) const {
  const std::string retired =
      retired_folder(state_dir_, run) + (is_current_run ? formatted("+{}", now()) : "");
  make_private_folder(retired);
  std::rename(nodes_folder(path_).c_str(), nodes_folder(retired).c_str());
  if (std::rename(journal_path(path_).c_str(), journal_path(retired).c_str()) != 0) {
    fail("cannot set aside {}, which is from an earlier run of the job: {}", path_, errno_text());
  }
}

void LedgerFolder::open_journal(std::int64_t size) {
  make_private_folder(nodes_folder(path_));
  journal_ = File::open(journal_path(path_), O_WRONLY | O_APPEND | O_CREAT);
  size_ = size;
  if (journal_->size() > size && ftruncate(journal_->descriptor(), size) != 0) {
    fail("cannot mend {}: {}", journal_->path(), errno_text());
  }
}

bool LedgerFolder::is_journal_intact() const {
  return journal_ && size_ > 0 && journal_->is_in_place() && journal_->size() >= size_;
}

LedgerFolder::Check LedgerFolder::append(const std::string& text) {
  const int file = journal_->descriptor();
  for (;;) {
    try {
      journal_->write(text);
    } catch (const Error&) {
      if (ftruncate(file, size_) != 0) journal_.reset();
      throw;
    }
    const std::int64_t start = lseek(file, 0, SEEK_CUR) - std::ssize(text);
    if (start == size_) break;
    // Something else has written to it, or cut it.
    if (check_address() == Check::superseded) return Check::superseded;
    if (ftruncate(file, start < size_ ? 0 : size_) != 0 || start < size_) {
      journal_.reset();
      return Check::lost;
    }
  }
  size_ += std::ssize(text);
  return Check::sound;
}

LedgerFolder::Check LedgerFolder::publish() const {
  // To close a file makes a network file system send what it has cached.
  close(dup(journal_->descriptor()));
  const Check check = check_address();
  return check == Check::sound && !is_journal_intact() ? Check::lost : check;
}

LedgerFolder::Check LedgerFolder::check_address() const {
  refresh_way_to(address_path(path_));
  const auto holder = parse_address(read_file(address_path(path_)).value_or(""), address_.job);
  if (!holder) return Check::lost;
  return holder == address_ ? Check::sound : Check::superseded;
}

}  // namespace steplace
