#include "spank/allocator.hpp"

#include "spank/node_half.hpp"
#include "spank/option_intake.hpp"

namespace steplace {

void check_job_defaults(const Settings& settings) {
  const Options options = parse_options(option_intake().given());
  if (options.any()) settings.require_sound();
  check_node_half(settings, options);
}

}  // namespace steplace
