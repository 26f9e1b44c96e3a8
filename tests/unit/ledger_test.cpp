#include <fcntl.h>

#include "common/base/text.hpp"
#include "common/binding/records.hpp"
#include "common/ledger/journal.hpp"
#include "common/ledger/journal_line.hpp"
#include "common/ledger/layout.hpp"
#include "tests/unit/simulation.hpp"

namespace steplace {
namespace {

void append(const std::string& folder, const Changes& changes) {
  const File journal = File::open(journal_path(folder), O_WRONLY | O_APPEND | O_CREAT);
  if (journal.size() == 0) journal.write(header_line(changes.state().allocation));
  for (const Entry& entry : changes.entries()) journal.write(entry_line(entry));
}

State replayed(const std::string& folder) {
  State state(read_allocation(folder).value());
  replay(folder, state.allocation, [&](const Entry& entry) { state.apply(entry); });
  return state;
}

std::vector<Step> ended_steps(const std::string& folder) {
  std::vector<Step> steps;
  for_each_ended_step(folder, read_allocation(folder).value(),
                      [&](Step&& step) { steps.push_back(std::move(step)); });
  return steps;
}

// The history is read in blocks, and a line may be longer than one.
TEST(JournalProperty, FindsEachEndedStepWhereverItsLineFalls) {
  const ScratchFolder folder;
  Dice dice(1);
  State state{allocation_of({2})};
  Changes changes(state, 1);
  for (int count = 0; count < 200; ++count) {
    const std::string name(count % 70 == 1 ? 1'200'000 : dice.between(1, 3000), 'x');
    end(changes, *state.find(arrive(changes, {.name = name})), count);
  }
  append(folder.path(), changes);
  File::open(journal_path(folder.path()), O_WRONLY | O_APPEND).write(R"({"event":"ended","ticket":201,"req)");
  const auto steps = ended_steps(folder.path());
  ASSERT_EQ(steps.size(), 200U);
  for (int count = 0; count < 200; ++count) EXPECT_EQ(steps[count].progress.exit_status, count);
}

TEST(JournalProperty, ANewCoordinatorAndAReaderSeeWhatWasWritten) {
  const auto counts = [](const State& state) {
    return std::tie(state.last_ticket, state.nodes_granted, state.first, state.opted_in, state.lanes);
  };
  for (int seed = 0; seed < 12; ++seed) {
    const ScratchFolder folder;
    int changes_made = 0;
    Simulation(seed, 40).run([&](const Changes& changes) {
      append(folder.path(), changes);
      if (++changes_made % 10 != 0) return;
      const State& written = changes.state();
      const State whole = replayed(folder.path());
      const State live = read_live_steps(folder.path()).value();
      ASSERT_TRUE(whole.steps == written.steps && counts(whole) == counts(written)) << "seed " << seed;
      ASSERT_TRUE(live.steps == written.steps && live.first == written.first) << "seed " << seed;
      ASSERT_TRUE(whole.allocation.nodes == written.allocation.nodes) << "seed " << seed;
      ASSERT_TRUE(live.allocation.nodes == written.allocation.nodes) << "seed " << seed;
    });
    EXPECT_EQ(std::ssize(ended_steps(folder.path())), replayed(folder.path()).last_ticket);
  }
}

TEST(Journal, EndsBeforeATornLastLine) {
  const ScratchFolder folder;
  const Allocation allocation = allocation_of({2});
  replace_file(journal_path(folder.path()), header_line(allocation) + R"({"event":"arri)");
  EXPECT_EQ(replay(folder.path(), allocation, [](const Entry& /*entry*/) { FAIL(); }),
            std::ssize(header_line(allocation)));
}

TEST(Journal, RefusesWhatItCannotTrust) {
  const std::string header = header_line(allocation_of({2}));
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{\"steplace_ledger\":2}\n", "newer steplace"},
           {header + "garbage\n", "parse error"},
           {header + R"({"event":"exploded","ticket":1})" + "\n", "unknown word"},
           {header + R"({"event":"arrived","ticket":1,"progress":{"map":[[5,1]]}})" + "\n", "out of range"},
           {header + R"({"event":"arrived","ticket":9223372036854775807})" + "\n", "out of range"},
           {header + R"({"event":"arrived","ticket":1,"progress":{"arrived":-2}})" + "\n", "out of range"},
           {header + R"({"event":"granted","ticket":9})" + "\n", "cannot read"}}) {
    const ScratchFolder folder;
    replace_file(journal_path(folder.path()), text);
    EXPECT_TRUE(says(error_of([&] { replayed(folder.path()); }), cause));
    EXPECT_TRUE(says(error_of([&] { read_live_steps(folder.path()); }), cause));
  }
}

TEST(Journal, KnowsARequestThatItWouldRefuseToRead) {
  EXPECT_TRUE(is_recordable({}));
  EXPECT_FALSE(is_recordable({.demand = {.gres_per_task = {{"gpu", INT64_MAX}}}}));
}

TEST(Journal, UsersTextCannotPassForAField) {
  const std::string line =
      entry_line({Event::arrived, {1, {.name = "\",\"ticket\":7,\"lost_nodes\":\n"}, {}}});
  EXPECT_EQ(ticket_in(line), 1);
  EXPECT_FALSE(tells_of_lost_nodes(line));
  EXPECT_EQ(whole_lines(line).size(), 1U);
}

// Every later release must pass this on the same files.
TEST(Journal, ReadsALedgerOfFormat1) {
  const ScratchFolder folder;
  std::filesystem::copy(SAMPLES "/format-1", folder.path(), std::filesystem::copy_options::recursive);
  const auto state = read_live_steps(folder.path());
  ASSERT_TRUE(state.has_value());
  EXPECT_TRUE(replayed(folder.path()).steps == state->steps);
  EXPECT_EQ(state->allocation.host_list(), "n[1-3]");
  std::vector<Step> steps = ended_steps(folder.path());
  for (const auto& [ticket, step] : state->steps) steps.push_back(step);
  std::vector<std::string> lines;
  lines.reserve(steps.size());
  for (const Step& step : steps) {
    lines.push_back(formatted("{} exclusive={} lane={}:{} map={} status={}", state->label(step),
                              step.request.exclusive, step.request.lane, step.request.lane_cap,
                              text_of(step.progress.map), step.progress.exit_status));
  }
  EXPECT_EQ(lines, (std::vector<std::string>{"1.0 (stage) exclusive=false lane=:0 map=n3:2 n1:1 status=0",
                                             "1.1 (copy) exclusive=true lane=sweep:2 map=n3:2 n1:1 status=3",
                                             "check exclusive=false lane=:0 map= status=1",
                                             "1.2 (hub) exclusive=true lane=:0 map=n1:1 status=-1",
                                             "1.3 (joiner) exclusive=false lane=:0 map=n1:1 n2:1 status=-1",
                                             "wide exclusive=true lane=:0 map= status=-1"}));
  const NodeRecords records(folder.path(), "n1");
  EXPECT_EQ(records.tasks().size(), 4U);
  EXPECT_EQ(records.tasks().at(3).cpus_allowed, "1");
  EXPECT_EQ(records.topology().value_or(Topology{}).size(), 2U);
}

}  // namespace
}  // namespace steplace
