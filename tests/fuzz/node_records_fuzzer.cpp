// A node's files in a ledger: its tasks, what the follower saw, and its topology.

#include "common/binding/records.hpp"
#include "common/ledger/layout.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace steplace {

void fuzz(const std::string& input) {
  const std::string folder = nodes_folder(scratch_folder());
  make_private_folder(folder);
  for (const char* name : {"/n1.jsonl", "/n1.followed.jsonl", "/n1.topology.json"}) {
    replace_file(folder + name, input);
  }
  const NodeRecords records(scratch_folder(), "n1");
  for (const Sighting& sighting : records.sightings()) require(sighting.root > 0, "a rank has a process");
  for (const TaskRecord& task : records.tasks()) require(task.pid > 0, "a task has a process");
  if (const auto topology = records.topology()) {
    records.keep(*topology);
    require(records.topology() == topology, "a written topology reads the same");
  }
}

}  // namespace steplace
