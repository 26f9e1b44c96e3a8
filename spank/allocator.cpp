#include "spank/allocator.hpp"

#include "spank/option_intake.hpp"

namespace steplace {

void check_job_defaults(const Settings& settings) {
  if (parse_options(option_intake().given()).any()) settings.require_sound();
}

}  // namespace steplace
