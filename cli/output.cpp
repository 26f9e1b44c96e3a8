#include "cli/output.hpp"

#include "cli/clock_text.hpp"
#include "cli/terminal.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

constexpr int kJsonFormat = 1;

/// `decimals` is for numbers that are not whole.
std::string text_of(const Json& value, int decimals) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_number_float()) return formatted("{:.{}f}", value.get<double>(), decimals);
  if (value.is_number()) return std::to_string(value.get<std::int64_t>());
  if (!value.is_array()) return value.is_null() ? "" : value.dump();
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(text_of(item, decimals));
  return join(items, ",");
}

void add_row(Table& table, const std::vector<Column>& columns, const Json& row) {
  for (const Column& column : columns) {
    const std::string text = text_of(row.at(column.key), 1);
    table.add_cell(column.content == Content::time ? text.substr(0, kLocalTimeSize) : text);
  }
}

std::string csv_field(const Json& value) {
  std::string text = printable(text_of(value, 3));
  const std::string_view start = trim(text).substr(0, 1);
  if (!value.is_number() && start.find_first_of("=+-@") == 0) text.insert(text.begin(), '\'');
  // Where the comma is the decimal mark, spreadsheets split at semicolons.
  if (text.find_first_of("\",;") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + "\"";
}

std::string ascii_json(const Json& value, int indent) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

}  // namespace

Table table_of(const std::vector<Column>& columns, const Json& rows) {
  Table table(columns, !no_header);
  for (const Json& row : rows) add_row(table, columns, row);
  return table;
}

void print_table(const Table& table) {
  const auto size = terminal_size();
  table.lay_out(size ? std::optional(size->columns) : std::nullopt, Table::Overflow::wrap,
                [](const std::string& line) { print_text(line + "\n"); });
}

void print_table(const std::vector<Column>& columns, const Json& rows) {
  print_table(table_of(columns, rows));
}

void print_table(const std::vector<Column>& columns, const RowSource& rows) {
  Table table(columns, !no_header);
  for (std::size_t at = 0; at < rows.count; ++at) add_row(table, columns, rows.row(at));
  print_table(table);
}

void print_csv(const std::vector<Column>& columns, const Json& rows) {
  print_csv(columns, RowSource{rows.size(), [&](std::size_t at) { return rows[at]; }});
}

void print_csv(const std::vector<Column>& columns, const RowSource& rows) {
  const auto print_record = [&](const auto& field_of) {
    std::string line;
    for (const Column& column : columns) line.append(field_of(column)).push_back(',');
    line.back() = '\n';
    print_text(line);
  };
  if (!no_header) print_record([](const Column& column) { return column.key; });
  for (std::size_t at = 0; at < rows.count; ++at) {
    const Json row = rows.row(at);
    print_record([&](const Column& column) { return csv_field(row.at(column.key)); });
  }
}

Json new_document() {
  return {{"format", kJsonFormat}};
}

Json document_for(std::uint32_t job) {
  Json document = new_document();
  document["job"] = std::to_string(job);
  return document;
}

void print_json(const Json& document) {
  print_text(ascii_json(document, 2) + "\n");
}

void print_json(const Json& document, const std::string& key, const RowSource& rows) {
  const std::string start = ascii_json(document, 2);
  print_text(formatted("{},\n  \"{}\": [", start.substr(0, start.rfind('\n')), key));
  for (std::size_t at = 0; at < rows.count; ++at) {
    print_text(at == 0 ? "\n    " : ",\n    ");
    print_text(ascii_json(rows.row(at), -1));
  }
  print_text("\n  ]\n}\n");
}

Json iso_time(Micros moment) {
  return moment > 0 ? Json(iso_text(moment)) : Json();
}

}  // namespace steplace
