#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/config/settings.hpp"

namespace steplace {

/// A plain step's look for its job's ledger. It writes nothing, and outlasts a hung file system.
class Lookout {
 public:
  struct Sighting {
    std::string shelf;
    bool has_ledger = false;
  };

  /// Nothing if the state folder is unknown or does not answer. It is then not tried again.
  std::optional<Sighting> look(const Settings& settings, std::uint32_t job);

 private:
  std::string shelf_;
  bool given_up_ = false;
};

}  // namespace steplace
