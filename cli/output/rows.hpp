#pragma once

// All that commands print. A table, CSV and JSON come from the same rows, so they never disagree.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cli/output/printing.hpp"
#include "cli/output/table.hpp"
#include "common/base/clock.hpp"
#include "common/base/json.hpp"

namespace steplace {

/// Rows that are made one at a time, where an array of them all would be too large.
struct RowSource {
  std::size_t count = 0;
  std::function<Json(std::size_t)> row;
  /// In place of `row`, for a million of them: it makes the row out of an earlier one, or of null. It is
  /// called from several threads.
  std::function<void(std::size_t, Json&)> refill = nullptr;
};

/// `rows` is a JSON array of objects.
Table table_of(const std::vector<Column>& columns, const Json& rows);

/// On a terminal, wide cells are wrapped to fit.
void print_table(const Table& table);
void print_table(const std::vector<Column>& columns, const Json& rows);
void print_table(const std::vector<Column>& columns, const RowSource& rows);

/// RFC 4180, headed by the columns' keys. Text that a spreadsheet would take for a formula gets a ' before
/// it.
void print_csv(const std::vector<Column>& columns, const Json& rows);
void print_csv(const std::vector<Column>& columns, const RowSource& rows);

/// The start of every command's JSON.
Json new_document();
Json document_for(std::uint32_t job);
void print_json(const Json& document);
/// The same, with `rows` as one more field, a row to a line.
void print_json(const Json& document, const std::string& key, const RowSource& rows);

/// `iso_text`, or null for 0.
Json iso_time(Micros moment);

}  // namespace steplace
