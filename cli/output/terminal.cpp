#include "cli/output/terminal.hpp"

#include <sys/ioctl.h>

#include <algorithm>
#include <cstdio>

#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"

namespace steplace {
namespace {

TerminalSize size_of(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) return {};
  return {size.ws_col, size.ws_row};
}

/// How many bytes of `text`, in whole characters, fit into `width` columns.
std::size_t bytes_that_fit(std::string_view text, std::size_t width) {
  std::size_t end = 0;
  while (end < text.size()) {
    std::size_t next = end + 1;
    while (next < text.size() && (text[next] & 0xc0) == 0x80) ++next;
    const std::size_t needed = width_of(text.substr(end, next - end));
    if (needed > width) break;
    width -= needed;
    end = next;
  }
  return end;
}

}  // namespace

bool is_terminal(int descriptor) {
  return isatty(descriptor) == 1;
}

bool takes_escapes(int descriptor) {
  return is_terminal(descriptor) && environment("TERM").value_or("dumb") != "dumb";
}

bool wants_colour() {
  static const bool wanted = takes_escapes(STDOUT_FILENO) && environment("NO_COLOR").value_or("").empty();
  return wanted;
}

std::optional<TerminalSize> terminal_size() {
  if (!is_terminal()) return std::nullopt;
  return size_of(STDOUT_FILENO);
}

std::string coloured(const std::string& text, Colour colour) {
  if (colour == Colour::plain || !wants_colour()) return text;
  return formatted("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text);
}

std::size_t width_of(std::string_view text) {
  if (all_of(text, [](char byte) { return (byte & 0x80) == 0; })) return text.size();
  // std::format knows wide characters, and shows it in how much it pads.
  return 2 * text.size() - formatted("{:{}}", text, text.size()).size();
}

std::string cut_to(std::string_view text, std::size_t width) {
  if (width_of(text) <= width) return std::string(text);
  return width == 0 ? "" : std::string(text.substr(0, bytes_that_fit(text, width - 1))) + "+";
}

std::vector<std::string> wrap_to(std::string_view text, std::size_t width) {
  constexpr std::size_t kWidestCharacter = 2;
  std::vector<std::string> lines;
  do {
    std::size_t end = bytes_that_fit(text, std::max(width, kWidestCharacter));
    if (end < text.size() && text[end] != ' ') {
      const auto gap = text.substr(0, end).find_last_of(" ,");
      if (gap != std::string_view::npos) end = gap + 1;
    }
    lines.emplace_back(trim(text.substr(0, end)));
    text = trim(text.substr(end));
  } while (!text.empty());
  return lines;
}

void ProgressLine::show(const std::string& text) {
  if (text == shown_ || !takes_escapes(STDERR_FILENO)) return;
  shown_ = text;
  std::fputs(("\r\x1b[K" + cut_to(printable(text), size_of(STDERR_FILENO).columns - 1)).c_str(), stderr);
}

}  // namespace steplace
