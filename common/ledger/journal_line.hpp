#pragma once

// The journal's format: a header line, then one line for each event. docs/ledger.md describes it.

#include <optional>
#include <string>
#include <string_view>

#include "common/core/queue/state.hpp"

namespace steplace {

inline constexpr int kLedgerFormat = 1;

std::string header_line(const Allocation& allocation);
/// False if its line could not be read again.
bool is_recordable(const Request& request);
std::string entry_line(const Entry& entry);

/// These throw on a line that is not sound.
Allocation parse_header(std::string_view line);
Entry parse_entry(std::string_view line, const Allocation& allocation);

/// For searches that need no parsing. Inside a JSON string quotes are escaped, so users' text cannot match.
std::optional<Ticket> ticket_in(std::string_view line);
bool is_end_line(std::string_view line);
bool tells_of_lost_nodes(std::string_view line);

}  // namespace steplace
