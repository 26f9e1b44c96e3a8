// Lines of OPTION=VALUE, as srun's command line or the environment would give them.

#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/core/request/options.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace steplace {

void fuzz(const std::string& input) {
  GivenOptions given;
  // An argument of a program ends at the first null.
  for (const auto& line : split(input.substr(0, input.find('\0')), "\n")) {
    const std::string name = line.substr(0, line.find('='));
    given[name].spelling = "--" + name;
    given[name].values.push_back(line.substr(std::min(line.size(), name.size() + 1)));
  }
  const Options options = parse_options(given);
  require(!(options.exclusive && options.shares_with_any), "an exclusive step shares with nobody unnamed");
  require(options.rank0_node.empty() == (options.rank0 != Rank0::node), "rank 0's node has a name");
  require(options.placement_source.empty() ==
              (options.placement != Placement::like && options.placement != Placement::file),
          "a map to repeat has a source");
  require(options.lane_cap == 0 || (options.lane_cap > 0 && !options.lane.empty()), "a cap has a lane");
  require(all_of(options.links, [](const Link& link) { return !link.name.empty(); }), "a link has a name");
}

}  // namespace steplace
