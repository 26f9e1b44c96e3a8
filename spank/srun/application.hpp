#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/ledger/ledger.hpp"
#include "common/request/options.hpp"
#include "common/request/srun_flags.hpp"

namespace steplace {

/// All that an srun brings to the ledger. Files are read here, before the ledger's lock is taken.
class Application {
 public:
  /// A step that cannot be steered goes to Slurm; after a restart, only once no node is held.
  Application(Options options, SrunFlags flags, const std::string& shelf, std::uint32_t job, bool steerable,
              bool restarted);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const SrunFlags& flags() const { return flags_; }

  /// Enters the step as one that is yet to be created. It may be refused at once.
  Ticket submit(Ledger& ledger, Changes& changes) const;

  /// Enters a step that Slurm has created already.
  Ticket submit_late(Ledger& ledger, Changes& changes) const;

 private:
  void read_placement(const std::string& shelf, std::uint32_t job);
  [[nodiscard]] Request basic(const State& state) const;
  void check_fit(const Changes& changes, const Request& request) const;
  [[nodiscard]] Request full(const Changes& changes) const;
  [[nodiscard]] RankMap fixed_map(const Allocation& allocation) const;
  [[nodiscard]] Picker picker_for_plain(const Changes& changes, Request& request) const;

  Options options_;
  SrunFlags flags_;
  std::vector<Link> links_;
  std::string host_file_;
  NamedMap other_jobs_map_;
  /// Why the step is refused whatever the ledger says.
  std::string fault_;
  std::vector<int> enclosing_;
  bool steerable_;
  bool restarted_;
};

}  // namespace steplace
