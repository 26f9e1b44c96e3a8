#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/ledger/json_record.hpp"

namespace steplace {

struct Column {
  const char* heading;
  /// The field of each row that it shows.
  const char* key;
};

/// Prints `rows`, a JSON array of objects, as an aligned table. So a table never says other than --json does.
void print_table(const std::vector<Column>& columns, const Json& rows);

/// The start of every command's JSON.
Json document_for(std::uint32_t job);
void print_json(const Json& document);

/// Users' text in `line` stays text.
void print_line(const std::string& line);

}  // namespace steplace
