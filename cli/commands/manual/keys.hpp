#pragma once

#include <array>

namespace steplace {

/// A key of the plugstack line, for the man page and completion. A test holds these against `parse_settings`.
struct KeySpec {
  const char* name;
  const char* preset;
  const char* help;
};

inline constexpr std::array kKeySpecs{
    KeySpec{"state_dir", "%h/.local/state/steplace",
            "Where ledgers go: a folder that all hosts share. STEPLACE_STATE_DIR overrides it. %h is the "
            "user's home and %u their name, both from the password database. A folder with neither gets a "
            "subfolder for each user: give it mode 1777."},
    KeySpec{"track", "opt-in",
            "A job has a ledger from its first use of a steplace option. 'all' gives every job one."},
    KeySpec{"keep_days", "30",
            "How long an ended job's ledger is kept. There is also a cap of 5,000 files and 256 MB a user."},
    KeySpec{"queue", "backfill", "'fifo' lets no step overtake another."},
    KeySpec{"name_wait", "10", "Seconds for a step that another one names to appear."},
    KeySpec{"node_exclusive", "no", "'yes' makes --node-exclusive the default for every step."},
    KeySpec{"node_half", "yes",
            "'no' says that the nodes do not load the plugin, so what needs them is refused. 'steplace "
            "enable' sets it."},
};

}  // namespace steplace
