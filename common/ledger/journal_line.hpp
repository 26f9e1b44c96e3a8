#pragma once

// The journal's format: a header line, then one line for each event. docs/ledger.md describes it.

#include <string>
#include <string_view>
#include <vector>

#include "common/queue/state.hpp"

namespace steplace {

inline constexpr int kLedgerFormat = 1;

std::string header_line(const Allocation& allocation);
std::string entry_line(const Entry& entry);

/// These throw on a line that is not sound.
Allocation parse_header(std::string_view line);
Entry parse_entry(std::string_view line, const Allocation& allocation);

/// The lines of `text` that have their end; a writer that died may have left one without.
std::vector<std::string_view> whole_lines(std::string_view text);

/// Searches that need no parsing. Inside a JSON string quotes are escaped, so users' text cannot match.
bool mentions_ticket(std::string_view text, Ticket ticket);
bool is_end_line(std::string_view line);

}  // namespace steplace
