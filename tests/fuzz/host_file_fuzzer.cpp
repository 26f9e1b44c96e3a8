// The file of --placement=file:PATH.

#include "common/core/request/host_file.hpp"
#include "tests/fuzz/fuzzer.hpp"
#include "tests/unit/support.hpp"

namespace steplace {

void fuzz(const std::string& input) {
  Allocation allocation = allocation_of({2, 2, 2, 2});
  allocation.nodes[1].host_name = "big.example.test";
  allocation.nodes[2].address = "192.0.2.3";
  const RankMap map = parse_host_file(input, "hosts", allocation);
  require(!map.empty(), "a map has ranks");
  require(error_of([&] {
            require(parse_host_file(text_of(map), "hosts", allocation) == map,
                    "a written map reads the same");
          }) == "no error",
          "a written map can be read");
}

}  // namespace steplace
