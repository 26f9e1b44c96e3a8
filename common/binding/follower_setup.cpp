#include "common/binding/follower_setup.hpp"

#include "common/base/json.hpp"
#include "common/binding/schema.hpp"

namespace steplace {

// clang-format off
template <> inline constexpr auto kSchema<FollowerSetup> = std::tuple{
    Field{"job", &FollowerSetup::job},
    Field{"head", &FollowerSetup::head},
    Field{"node", &FollowerSetup::node},
    Field{"job_cores", &FollowerSetup::job_cores},
    Field{"step_cores", &FollowerSetup::step_cores},
    Field{"confine", &FollowerSetup::confine},
    Field{"ledger_folder", &FollowerSetup::ledger_folder},
    Field{"starts_ledger", &FollowerSetup::starts_ledger},
    Field{"devices", &FollowerSetup::devices}};
// clang-format on

std::string encode(const FollowerSetup& setup) {
  return json_text(to_record(setup));
}

FollowerSetup decode_follower_setup(const std::string& text) {
  FollowerSetup setup;
  from_record(Json::parse(text), setup);
  return setup;
}

}  // namespace steplace
