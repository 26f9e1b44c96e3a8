#include <fcntl.h>

#include "common/ledger/history.hpp"
#include "common/ledger/journal.hpp"
#include "common/ledger/journal_line.hpp"
#include "common/ledger/prune.hpp"
#include "tests/unit/simulation.hpp"

namespace steplace {
namespace {

/// Writes a random job to a journal, and checks after each change that a reader gets the same state.
void write_job(const std::string& folder, int seed) {
  auto journal = Journal::open(folder, Journal::Access::create);
  Simulation job(seed, 40);
  job.run([&](const Changes& changes) {
    journal->load();
    journal->append(changes.state(), changes.entries());
    ASSERT_TRUE(Journal::read(folder) == changes.state()) << "seed " << seed;
  });
}

TEST(JournalProperty, ReadersSeeWhatWasWrittenWithOrWithoutTheSnapshot) {
  for (int seed = 0; seed < 12; ++seed) {
    const ScratchFolder folder;
    ASSERT_NO_FATAL_FAILURE(write_job(folder.path(), seed));
    const auto state = Journal::read(folder.path());
    std::string snapshot = File::open(snapshot_path(folder.path()), O_RDONLY).read();
    snapshot[snapshot.size() / 2] ^= 1;
    replace_file(snapshot_path(folder.path()), snapshot);
    EXPECT_TRUE(Journal::read(folder.path()) == state);
    EXPECT_EQ(std::ssize(ended_steps(folder.path())), state->last_ticket);
  }
}

TEST(Journal, WriterMendsATornLastLine) {
  const ScratchFolder folder;
  State state{allocation_of({2})};
  replace_file(journal_path(folder.path()), header_line(state.allocation) + R"({"event":"arri)");
  auto journal = Journal::open(folder.path(), Journal::Access::write);
  ASSERT_TRUE(journal->load() == state);
  Changes changes(state, 1);
  arrive(changes, {.name = "sim"});
  journal->append(state, changes.entries());
  EXPECT_TRUE(Journal::read(folder.path()) == state);
}

TEST(Journal, RefusesWhatItCannotTrust) {
  const std::string header = header_line(allocation_of({2}));
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{\"steplace_ledger\":2}\n", "newer steplace"},
           {header + "garbage\n", "parse error"},
           {header + R"({"event":"exploded","ticket":1})" + "\n", "unknown word"},
           {header + R"({"event":"arrived","ticket":1,"progress":{"map":[[5,1]]}})" + "\n", "out of range"},
           {header + R"({"event":"granted","ticket":9})" + "\n", "cannot read"}}) {
    const ScratchFolder folder;
    replace_file(journal_path(folder.path()), text);
    EXPECT_TRUE(says(error_of([&] { Journal::read(folder.path()); }), cause));
  }
}

TEST(Journal, UsersTextCannotPassForNews) {
  const std::string line = entry_line({Event::arrived, {1, {.name = "\"ticket\":7,\n"}, {}}});
  EXPECT_TRUE(mentions_ticket(line, 1));
  EXPECT_FALSE(mentions_ticket(line, 7));
  EXPECT_EQ(whole_lines(line).size(), 1U);
}

TEST(Prune, KeepsToTheAgeAndTheCapsButSparesTheNewest) {
  constexpr Micros kDay = kMinute * 60 * 24;
  const auto kept = [&](const char* folder, int day, std::int64_t files, std::int64_t megabytes) {
    return Keepsake{{folder, 1, false, day * kDay * 1000}, files, megabytes << 20};
  };
  using Folders = std::vector<std::string>;
  EXPECT_EQ(surplus_folders({kept("a", 99, 9, 1), kept("b", 71, 9, 1), kept("c", 70, 9, 1)}, 30, 100 * kDay),
            Folders{"c"});
  EXPECT_EQ(surplus_folders({kept("a", 99, 4000, 1), kept("b", 99, 1001, 1)}, 30, 100 * kDay), Folders{"b"});
  EXPECT_EQ(surplus_folders({kept("a", 1, 9, 300), kept("b", 1, 9, 1)}, 1000, 100 * kDay), Folders{"b"});
}

}  // namespace
}  // namespace steplace
