#include <gtest/gtest.h>

#include "common/base/mount.hpp"
#include "common/gate/pass.hpp"

namespace steplace {
namespace {

bool may_share(const Pass& newcomer, const Pass& tenant) {
  return !find_rival(newcomer, {tenant});
}

TEST(Gate, KeepsStrangersAndSiblingsApart) {
  const Pass holder{.step = 1, .exclusive = true, .ancestors = {0}};
  EXPECT_FALSE(may_share(holder, {.step = 2}));
  EXPECT_FALSE(may_share({.step = 2}, holder));
  EXPECT_FALSE(may_share(holder, {.step = 2, .ancestors = {0}}));
  EXPECT_TRUE(may_share({.step = 1}, {.step = 2}));
}

TEST(Gate, LetsRelativesInWhicheverComesFirst) {
  const Pass holder{.step = 5, .exclusive = true, .ancestors = {0}, .partners = {3}};
  for (const Pass& other : {Pass{.step = 0}, Pass{.step = 3}, Pass{.step = 6, .ancestors = {3}},
                            Pass{.step = 6, .exclusive = true, .ancestors = {0, 5}},
                            Pass{.step = 6, .partners = {5}}, Pass{.step = 6, .shares_with_any = true}}) {
    EXPECT_TRUE(may_share(holder, other)) << encode_pass(other);
    EXPECT_TRUE(may_share(other, holder)) << encode_pass(other);
  }
}

TEST(Gate, LetsInTheChildOfAPartner) {
  const Pass holder{.step = 1, .exclusive = true};
  const Pass partner{.step = 2, .partners = {1}};
  EXPECT_FALSE(find_rival({.step = 3, .ancestors = {2}}, {holder, partner}));
  EXPECT_EQ(find_rival({.step = 3}, {holder, partner}), holder);
}

TEST(Gate, ReadsOnlyItsOwnStepsPass) {
  const Pass first{42, 3, true, false, {0, 1}, {2}};
  const Pass second{43, 3, false, true, {}, {}};
  const std::string text = encode_pass(first) + encode_pass(second);
  EXPECT_EQ(find_pass(text, 42, 3), first);
  EXPECT_EQ(find_pass(text, 43, 3), second);
  EXPECT_FALSE(find_pass(text, 42, 4));
  EXPECT_FALSE(find_pass("42.3:x", 42, 3));
  EXPECT_EQ(find_pass("42.3::-1,x,99999999999999999999,7:", 42, 3), (Pass{42, 3, false, false, {7}, {}}));
}

TEST(Mounts, TellLocksThatStayOnOneHost) {
  constexpr std::string_view kTable =
      "4 1 0:50 / /home rw,relatime shared:1 - nfs4 filer:/home rw,vers=4.2,hard,local_lock=none\n"
      "41 1 0:51 / /old rw - nfs filer:/old rw,vers=3,nolock,local_lock=all\n"
      "42 1 0:52 / /apps rw - nfs filer:/apps rw,vers=3,local_lock=flock\n"
      "43 1 1273:181606 / /scratch rw shared:2 master:1 - lustre 10.0.0.1@o2ib:/fs "
      "rw,localflock,lazystatfs\n";
  const auto option = [&](int id) { return find_mount(kTable, id).value().local_lock_option().value_or(""); };
  EXPECT_EQ(option(4), "");
  EXPECT_EQ(option(41), "nolock");
  EXPECT_EQ(option(42), "");
  EXPECT_EQ(option(43), "localflock");
  EXPECT_EQ(find_mount(kTable, 43).value().point, "/scratch");
  EXPECT_FALSE(find_mount(kTable, 1));
}

}  // namespace
}  // namespace steplace
