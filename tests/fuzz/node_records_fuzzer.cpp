// A node's files in a ledger: its tasks, and its topology.

#include "common/binding/records.hpp"
#include "common/ledger/layout.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace steplace {

void fuzz(const std::string& input) {
  const std::string folder = nodes_folder(scratch_folder());
  make_private_folder(folder);
  replace_file(folder + "/n1.jsonl", input);
  replace_file(folder + "/n1.topology.json", input);
  const NodeRecords records(scratch_folder(), "n1");
  const auto tasks = records.tasks();
  require(records.tasks(2).size() <= tasks.size(), "later steps' tasks are among all tasks");
  if (const auto topology = records.topology()) {
    records.keep(*topology);
    require(records.topology() == topology, "a written topology reads the same");
  }
}

}  // namespace steplace
