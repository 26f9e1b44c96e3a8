#include <gtest/gtest.h>

#include "common/core/queue/sharing_claim.hpp"

namespace steplace {
namespace {

bool may_share(const SharingClaim& newcomer, const SharingClaim& tenant) {
  return !find_rival(newcomer, {tenant});
}

TEST(Gate, KeepsStrangersAndSiblingsApart) {
  const SharingClaim holder{.step = 1, .exclusive = true, .ancestors = {0}};
  EXPECT_FALSE(may_share(holder, {.step = 2}));
  EXPECT_FALSE(may_share({.step = 2}, holder));
  EXPECT_FALSE(may_share(holder, {.step = 2, .ancestors = {0}}));
  EXPECT_TRUE(may_share({.step = 1}, {.step = 2}));
}

TEST(Gate, LetsRelativesInWhicheverComesFirst) {
  const SharingClaim holder{.step = 5, .exclusive = true, .ancestors = {0}, .partners = {3}};
  for (const SharingClaim& other :
       {SharingClaim{.step = 0}, SharingClaim{.step = 3}, SharingClaim{.step = 6, .ancestors = {3}},
        SharingClaim{.step = 6, .exclusive = true, .ancestors = {0, 5}},
        SharingClaim{.step = 6, .partners = {5}}, SharingClaim{.step = 6, .shares_with_any = true}}) {
    EXPECT_TRUE(may_share(holder, other)) << encode_claim(other);
    EXPECT_TRUE(may_share(other, holder)) << encode_claim(other);
  }
}

TEST(Gate, LetsInTheChildOfAPartner) {
  const SharingClaim holder{.step = 1, .exclusive = true};
  const SharingClaim partner{.step = 2, .partners = {1}};
  EXPECT_FALSE(find_rival({.step = 3, .ancestors = {2}}, {holder, partner}));
  EXPECT_EQ(find_rival({.step = 3}, {holder, partner}), holder);
}

TEST(Gate, ReadsOnlyItsOwnStepsPass) {
  const SharingClaim first{42, 3, true, false, {0, 1}, {2}};
  const SharingClaim second{43, 3, false, true, {}, {}};
  const std::string text = encode_claim(first) + encode_claim(second);
  EXPECT_EQ(find_claim(text, 42, 3), first);
  EXPECT_EQ(find_claim(text, 43, 3), second);
  EXPECT_FALSE(find_claim(text, 42, 4));
  EXPECT_FALSE(find_claim("42.3:x", 42, 3));
  EXPECT_EQ(find_claim("42.3::-1,x,99999999999999999999,7:", 42, 3),
            (SharingClaim{42, 3, false, false, {7}, {}}));
}

}  // namespace
}  // namespace steplace
