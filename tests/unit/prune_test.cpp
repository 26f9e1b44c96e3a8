#include "coordinator/ledger/prune.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/file.hpp"
#include "common/ledger/layout.hpp"
#include "tests/unit/support.hpp"

namespace steplace {
namespace {

constexpr Micros kDay = kMinute * 60 * 24;

TEST(PruneRule, KeepsToTheAgeAndTheCapsButSparesTheNewest) {
  const auto ledger = [&](int day, std::int64_t files, std::int64_t megabytes) {
    return EndedLedger{"", day * kDay, files, megabytes << 20};
  };
  EXPECT_EQ(count_to_keep({ledger(99, 9, 1), ledger(71, 9, 1), ledger(70, 9, 1)}, 30, 100 * kDay), 2U);
  EXPECT_EQ(count_to_keep({ledger(99, 4000, 128), ledger(99, 1000, 128)}, 30, 100 * kDay), 2U);
  EXPECT_EQ(count_to_keep({ledger(99, 4000, 1), ledger(99, 1001, 1)}, 30, 100 * kDay), 1U);
  EXPECT_EQ(count_to_keep({ledger(1, 9, 300), ledger(1, 9, 1)}, 1000, 100 * kDay), 1U);
}

class Prune : public testing::Test {
 protected:
  [[nodiscard]] std::string folder(const std::string& name) const { return state_dir_.path() + "/" + name; }

  void shelve(const std::string& name, int days_old) const {
    make_private_folder(nodes_folder(folder(name)));
    replace_file(nodes_folder(folder(name)) + "/n1.jsonl", "");
    replace_file(journal_path(folder(name)), "");
    const timespec then{now() / kSecond - days_old * kDay / kSecond, 0};
    const std::array times{then, then};
    utimensat(AT_FDCWD, journal_path(folder(name)).c_str(), times.data(), 0);
  }

  /// Whether it finished.
  [[nodiscard]] bool prune_for(Micros budget, const std::set<std::uint32_t>& live = {}) const {
    return prune_within(budget, state_dir_.path(), 30, [&] { return live; });
  }

  [[nodiscard]] std::string left() const {
    auto names = list_folder(state_dir_.path());
    std::erase(names, "pruned");
    std::sort(names.begin(), names.end());
    return join(names, " ");
  }

  ScratchFolder state_dir_;
};

TEST_F(Prune, SparesEveryRunOfALiveJobAndTheNewestEndedOne) {
  for (const char* name : {"1", "1.1798882538-0", "2", "2.1798882538-0"}) shelve(name, 50);
  shelve("3", 40);
  shelve("4", 0);
  EXPECT_TRUE(prune_for(kMinute, {1, 4}));
  EXPECT_EQ(left(), "1 1.1798882538-0 3 4");
}

TEST_F(Prune, SparesAJobThatStartsAsTheControllerAnswers) {
  shelve("1", 1);
  shelve("2", 50);
  EXPECT_TRUE(prune_within(kMinute, state_dir_.path(), 30, [&] {
    shelve("3", 60);
    return std::set<std::uint32_t>{};
  }));
  EXPECT_EQ(left(), "1 3");
}

TEST_F(Prune, SparesAJobThatHasRunAgainSinceItWasMeasured) {
  shelve("1", 20);
  shelve("2", 10);
  EXPECT_TRUE(prune_for(kMinute));
  shelve("1", 0);
  EXPECT_TRUE(prune_within(kMinute, state_dir_.path(), 5, [] { return std::set<std::uint32_t>{}; }));
  EXPECT_EQ(left(), "1 2");
}

TEST_F(Prune, WithoutTimeItDoesTwoLedgersACallAndStillGetsThere) {
  for (int job = 1; job <= 9; ++job) shelve(std::to_string(job), 50 - job);
  int calls = 1;
  for (std::size_t before = 9; !prune_for(0); ++calls) {
    const std::size_t after = split(left(), " ").size();
    ASSERT_GE(after + 2, before);
    ASSERT_LT(calls, 9);
    before = after;
  }
  EXPECT_EQ(calls, 5);
  EXPECT_EQ(left(), "9");
}

TEST_F(Prune, MeasuresALedgerOnce) {
  for (int job = 1; job <= 9; ++job) shelve(std::to_string(job), 1);
  EXPECT_TRUE(prune_for(kMinute));
  EXPECT_TRUE(prune_for(0));
  replace_file(folder("pruned"), "1 garbage\n\n2 9999999999999999999999 1\n");
  EXPECT_FALSE(prune_for(0));
  EXPECT_EQ(left(), "1 2 3 4 5 6 7 8 9");
}

TEST_F(Prune, FollowsNoLinkAndLeavesOtherFoldersAlone) {
  shelve("saved", 50);
  shelve("1", 50);
  shelve("4", 1);
  std::filesystem::create_directory_symlink(folder("saved"), folder("1/link"));
  std::filesystem::create_directory_symlink(folder("saved"), folder("2"));
  make_private_folder(folder("3"));
  EXPECT_TRUE(prune_for(kMinute));
  EXPECT_EQ(left(), "2 3 4 saved");
  EXPECT_EQ(list_folder(folder("saved")).size(), 2U);
}

}  // namespace
}  // namespace steplace
