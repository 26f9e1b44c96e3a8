#include "common/protocol/discovery.hpp"

#include "common/base/error.hpp"
#include "common/base/slow_files.hpp"
#include "common/base/text.hpp"
#include "common/ledger/layout.hpp"
#include "common/protocol/local_socket.hpp"

namespace steplace {
namespace {

Peek peek_at_address(const Settings& settings, std::uint32_t job) try {
  const std::string name = address_path(ledger_folder(".", job));
  const std::string usual = usual_state_dir(settings);
  // Only a folder that answers can be asked whose it is.
  Peek found = peek(usual, name);
  const std::string own = found.is_answered ? own_state_dir(settings, usual, false) : usual;
  return own == usual ? found : peek(own, name);
} catch (const Error&) {
  return {.is_answered = true};  // This host has no state folder for the user.
}

}  // namespace

std::variant<Channel, Absence> find_coordinator(const Settings& settings, std::uint32_t job, bool in_folder,
                                                Micros patience) {
  // Later calls may come from another thread, while srun changes its environment.
  static const auto* const kInherited = new std::string(environment(kAddressVariable).value_or(""));
  if (auto channel = connect_locally(job)) return std::move(*channel);
  const auto dial = [&](const Address& address) -> std::variant<Channel, Absence> {
    auto result = Channel::dial(address, patience);
    if (auto* channel = std::get_if<Channel>(&result)) return std::move(*channel);
    return std::get<Silence>(result) == Silence::closed ? Absence::ended : Absence::silent;
  };
  const auto inherited = parse_address(*kInherited, job);
  auto result = inherited ? dial(*inherited) : Absence::no_queue;
  if (std::holds_alternative<Channel>(result) || !in_folder) return result;

  const Peek file = peek_at_address(settings, job);
  if (!file.is_answered && !inherited) return Absence::hung_folder;
  if (!file.text) return result;
  const auto address = parse_address(*file.text, job);
  if (!address) return Absence::ended;
  return address == inherited ? std::move(result) : dial(*address);
}

}  // namespace steplace
