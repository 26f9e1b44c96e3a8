#pragma once

// A node's answer on its way through srun, which keeps only short lines of different tasks apart.

#include <map>
#include <optional>
#include <string>

#include "common/binding/rank.hpp"

namespace steplace {

/// Lines of the form "ROUND NODE +PIECE;", and a last one with "." for the "+".
std::string to_lines(const NodeView& view, int round);

/// Puts the answers of one round together again.
class AnswerReader {
 public:
  explicit AnswerReader(int round) : round_(std::to_string(round)) {}

  /// The answer that `line` completes, if it does. Other lines, such as a task prolog's, are skipped.
  std::optional<NodeView> take(const std::string& line);

 private:
  std::string round_;
  std::map<std::string, std::string> pieces_;
};

}  // namespace steplace
