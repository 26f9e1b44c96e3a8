#pragma once

#include <vector>

#include "cli/command.hpp"
#include "cli/commands/launch/holder.hpp"
#include "common/base/file.hpp"

namespace steplace {

/// Makes an unchanged mpirun or prun put each rank where a holder's map says. The host files live in memory
/// for as long as this does.
class LauncherSettings {
 public:
  explicit LauncherSettings(Holding holding);

  /// In the command's process: sets the variables, and returns what to run.
  [[nodiscard]] Words apply(Words command) const;

 private:
  std::string keep_file(const std::string& content);
  void describe_step() const;
  void keep_to_gpus() const;

  Holding holding_;
  std::vector<Descriptor> files_;
  std::string rank_file_;
  std::string run_file_;
};

}  // namespace steplace
