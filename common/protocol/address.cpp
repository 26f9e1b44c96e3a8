#include "common/protocol/address.hpp"

#include "common/base/random.hpp"
#include "common/base/text.hpp"

namespace steplace {

std::string encode(const Address& address) {
  return formatted("{} {} {} {} {}", address.job, address.host, address.port, address.greeting,
                   address.reply);
}

std::optional<Address> parse_address(std::string_view text, std::uint32_t job) {
  const auto words = split(text, " \n");
  if (words.size() != 5 || words[0] != std::to_string(job)) return std::nullopt;
  const Address address{job, words[1], parse_int(words[2]).value_or(0), words[3], words[4]};
  const bool is_sound = address.port > 0 && address.port <= UINT16_MAX &&
                        address.greeting.size() == kRandomWordLength &&
                        address.reply.size() == kRandomWordLength;
  return is_sound ? std::optional(address) : std::nullopt;
}

}  // namespace steplace
