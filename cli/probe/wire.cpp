#include "cli/probe/wire.hpp"

#include "common/base/json.hpp"
#include "common/binding/schema.hpp"

namespace steplace {

std::string to_lines(const NodeView& view, int round) {
  // slurmstepd sends 1,024 bytes at a time, cut at the last line end.
  constexpr std::size_t kLongestPiece = 900;
  const std::string text = json_text(to_record(view));
  std::string lines;
  for (std::size_t at = 0; at < text.size(); at += kLongestPiece) {
    lines += formatted("{} {} {}{};\n", round, view.node, at + kLongestPiece < text.size() ? '+' : '.',
                       text.substr(at, kLongestPiece));
  }
  return lines;
}

std::optional<NodeView> AnswerReader::take(const std::string& line) {
  const std::size_t name = round_.size() + 1;
  const std::size_t mark = line.find(' ', name) + 1;
  if (!line.starts_with(round_ + " ") || mark == 0 || mark + 2 > line.size() || !line.ends_with(';')) {
    return std::nullopt;
  }
  std::string& text = pieces_[line.substr(name, mark - 1 - name)];
  text.append(line, mark + 1, line.size() - mark - 2);
  if (line[mark] != '.') return std::nullopt;
  try {
    NodeView view;
    from_record(Json::parse(std::exchange(text, {})), view);
    return view;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace steplace
