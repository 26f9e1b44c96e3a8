#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/base/file.hpp"
#include "common/config/settings.hpp"
#include "common/core/placement/allocation.hpp"
#include "common/protocol/address.hpp"

namespace steplace {

/// The files that a coordinator writes. Each call may block, and throws if the folder fails.
class LedgerFolder {
 public:
  /// Whose address is in the folder.
  enum class Holder { we, another };

  /// Makes the folder, unless it hangs.
  LedgerFolder(const Settings& settings, Address address);

  [[nodiscard]] const std::string& state_dir() const { return state_dir_; }
  [[nodiscard]] const std::string& path() const { return path_; }

  /// Puts our address there, unless that of a coordinator which answers is. No two hosts both succeed.
  [[nodiscard]] Holder claim() const;
  /// So that plain steps see no queue.
  void withdraw() const;

  /// Moves the journal and the nodes' records, which are of `run`, to a folder of their own.
  void set_aside(const Allocation& run, bool is_current_run) const;

  /// Goes on after `size` bytes of the journal. With 0 it starts a new one.
  void open_journal(std::int64_t size);
  [[nodiscard]] bool is_journal_intact() const;

  enum class Check { sound, lost, superseded };
  /// After a failure the journal is as it was.
  Check append(const std::string& text);
  /// Lets other hosts see what has been appended, and checks that the files are still ours.
  [[nodiscard]] Check publish() const;

 private:
  [[nodiscard]] Check check_address() const;

  Address address_;
  std::string state_dir_;
  std::string path_;
  std::optional<File> journal_;
  std::int64_t size_ = 0;
};

}  // namespace steplace
