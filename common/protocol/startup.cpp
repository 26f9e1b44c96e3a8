#include "common/protocol/startup.hpp"

#include "common/base/json.hpp"

namespace steplace {

// clang-format off
template <> inline constexpr auto kSchema<Settings> = std::tuple{
    Field{"state_dir", &Settings::state_dir},
    Field{"users_state_dir", &Settings::users_state_dir},
    Field{"keep_days", &Settings::keep_days},
    Field{"backfill", &Settings::backfill},
    Field{"name_wait_seconds", &Settings::name_wait_seconds}};

template <> inline constexpr auto kSchema<Startup> = std::tuple{
    Field{"job", &Startup::job},
    Field{"settings", &Startup::settings},
    Field{"wants_queue", &Startup::wants_queue},
    Field{"is_recovery", &Startup::is_recovery},
    Field{"submit_host", &Startup::submit_host}};
// clang-format on

std::string encode(const Startup& startup) {
  return json_text(to_record(startup));
}

Startup decode_startup(const std::string& text) {
  Startup startup;
  from_record(Json::parse(text), startup);
  return startup;
}

}  // namespace steplace
