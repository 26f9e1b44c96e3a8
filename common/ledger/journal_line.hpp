#pragma once

// The journal's format: a header line, then one line for each event. docs/ledger.md describes it.

#include <string>
#include <string_view>

#include "common/queue/state.hpp"

namespace steplace {

inline constexpr int kLedgerFormat = 1;

std::string header_line(const Allocation& allocation);
std::string entry_line(const Entry& entry);

/// These throw on a line that is not sound.
Allocation parse_header(std::string_view line);
Entry parse_entry(std::string_view line, const Allocation& allocation);

/// For searches that need no parsing. Inside a JSON string quotes are escaped, so users' text cannot match.
std::string ticket_word(Ticket ticket);
bool is_end_line(std::string_view line);
bool is_success_line(std::string_view line);

}  // namespace steplace
