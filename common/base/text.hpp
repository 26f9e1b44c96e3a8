#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace steplace {

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);

/// The trimmed, non-empty pieces between any of `separators`.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// The lines of `text` that have their end; a writer that died may have left one without.
std::vector<std::string_view> whole_lines(std::string_view text);

/// "a, b and c", or "a, b and 7 more" past `most` pieces.
std::string enumerate(std::vector<std::string> pieces, std::size_t most = 4);

/// Cuts the middle out of a text of more than `most` bytes.
std::string abridged(const std::string& text, std::size_t most);

/// "1 node", "2 nodes".
std::string counted(std::int64_t count, std::string_view noun);

std::optional<int> parse_int(std::string_view text);
std::optional<bool> parse_switch(std::string_view text);

/// Spells out control characters and broken UTF-8, so that users' text cannot drive a terminal.
std::string printable(std::string_view text);

/// `words` as a line that a POSIX shell splits back into the same words.
std::string shell_line(const std::vector<std::string>& words);

std::optional<std::string> environment(const std::string& name);

}  // namespace steplace
