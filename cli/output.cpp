#include "cli/output.hpp"

#include <cstdio>

#include "common/base/text.hpp"

namespace steplace {
namespace {

constexpr int kJsonFormat = 1;

std::string cell_text(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_string()) return printable(value.get<std::string>());
  if (value.is_number_float()) return formatted("{:.1f}", value.get<double>());
  if (!value.is_array()) return value.is_null() ? "" : value.dump();
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(cell_text(item));
  return join(items, ",");
}

/// The columns that `text` takes on a terminal, which fmt knows from how much it pads.
std::size_t width_of(const std::string& text) {
  return 2 * text.size() - formatted("{:{}}", text, text.size()).size();
}

}  // namespace

void print_table(const std::vector<Column>& columns, const Json& rows) {
  std::vector<std::vector<std::string>> lines(1);
  for (const Column& column : columns) lines[0].emplace_back(column.heading);
  for (const Json& row : rows) {
    auto& cells = lines.emplace_back();
    for (const Column& column : columns) {
      const std::string text = cell_text(row.at(column.key));
      cells.push_back(text.empty() ? "-" : text);
    }
  }
  std::vector<std::size_t> widths(columns.size());
  for (const auto& cells : lines) {
    for (std::size_t at = 0; at < cells.size(); ++at) widths[at] = std::max(widths[at], width_of(cells[at]));
  }
  for (const auto& cells : lines) {
    std::string line;
    for (std::size_t at = 0; at + 1 < cells.size(); ++at) line += formatted("{:{}}  ", cells[at], widths[at]);
    std::puts((line + cells.back()).c_str());
  }
}

Json document_for(std::uint32_t job) {
  return {{"format", kJsonFormat}, {"job", std::to_string(job)}};
}

void print_json(const Json& document) {
  std::puts(document.dump(2, ' ', true, Json::error_handler_t::replace).c_str());
}

void print_line(const std::string& line) {
  std::puts(printable(line).c_str());
}

}  // namespace steplace
