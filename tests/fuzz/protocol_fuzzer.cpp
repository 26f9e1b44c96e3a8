// What comes over a coordinator's sockets, in either direction, and its address.

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/protocol/address.hpp"
#include "common/protocol/messages.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace steplace {
namespace {

template <typename Message>
void check(Message (*decode)(std::string_view), std::string_view line) {
  std::string text;
  try {
    text = encode(decode(line));
  } catch (const Error&) {
    return;
  }
  require(whole_lines(text).size() == 1, "a message is one line");
  require(encode(decode(text)) == text, "a message that is passed on reads the same");
}

}  // namespace

void fuzz(const std::string& input) {
  for (const auto line : whole_lines(input)) {
    check(decode_request, line);
    check(decode_answer, line);
    if (const auto address = parse_address(line, 42)) {
      require(parse_address(encode(*address), 42) == address, "a written address reads the same");
    }
  }
}

}  // namespace steplace
