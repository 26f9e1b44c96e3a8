// The keys of our line in plugstack.conf, one word a line.

#include <unistd.h>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/config/settings.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace steplace {

void fuzz(const std::string& input) {
  // Plain steps must run whatever the line says, so nothing here may throw.
  try {
    const Settings settings = parse_settings(split(input, "\n"));
    require(settings.keep_days >= 0 && settings.name_wait_seconds >= 0, "no number is negative");
    require(settings.state_folder(geteuid()).starts_with('/'), "the state folder is absolute");
  } catch (const Error& error) {
    require(false, formatted("a faulty line is only noted ({})", error.what()).c_str());
  }
}

}  // namespace steplace
