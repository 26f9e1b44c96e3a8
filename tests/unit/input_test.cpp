// What users and administrators write: options, plugstack lines and host files.

#include <unistd.h>

#include "common/base/file.hpp"
#include "common/config/settings.hpp"
#include "common/core/placement/amounts.hpp"
#include "common/core/request/host_file.hpp"
#include "common/core/request/options.hpp"
#include "spank/guard.hpp"
#include "tests/unit/support.hpp"

namespace steplace {
namespace {

Options options_of(const std::string& option, const std::vector<std::string>& values) {
  return parse_options({{option, {"--" + option, values}}});
}

TEST(Options, KeywordsIgnoreCaseAndSpacesButNamesKeepThem) {
  EXPECT_EQ(options_of("rank0", {" Most-CPUs "}).rank0, Rank0::most_cpus);
  EXPECT_EQ(options_of("rank0", {"STEP: Hub"}).links.at(0).name, "Hub");
  EXPECT_EQ(options_of("rank0", {"node:batch"}).rank0_node, "batch");
  EXPECT_EQ(options_of("placement", {"FILE:/a/B"}).placement_source, "/a/B");
  EXPECT_EQ(options_of("queue-lane", {"Sweep : 6"}).lane_cap, 6);
}

TEST(Options, ListsAddUpAndOthersTakeTheLastValue) {
  const auto links = options_of("after-step", {"a", "ok:b, c"}).links;
  ASSERT_EQ(links.size(), 3U);
  EXPECT_EQ(links[0].kind, LinkKind::after);
  EXPECT_EQ(links[2].kind, LinkKind::after_ok);
  EXPECT_EQ(options_of("rank0", {"n1", "n2"}).rank0_node, "n2");
  EXPECT_FALSE(options_of("rank0", {"n1", "no"}).any());
  EXPECT_FALSE(options_of("node-exclusive", {"yes", "OFF"}).any());
}

TEST(Options, HostListsThatSlurmWouldMisreadAreRefused) {
  const auto error_for = [](const char* list) { return error_of([&] { options_of("node-order", {list}); }); };
  for (const char* list : {"n[1", "n1]", "n[]", "n[1-]", "n[2-1]", "n[0-18446744073709551615]"}) {
    EXPECT_TRUE(says(error_for(list), "is not a host list")) << list;
  }
  EXPECT_TRUE(says(error_for("a[1-65000]b[1-65000]c[1-65000]"), "65536 names at most"));
  EXPECT_EQ(join(options_of("node-order", {"r[1-2]n[08-09,3], x"}).node_order, " "),
            "r1n08 r1n09 r1n3 r2n08 r2n09 r2n3 x");
}

TEST(Settings, ReadsEveryKey) {
  const auto settings = parse_settings({"State_Dir", "=", "\"/s/%u/\"", "track=ALL", "keep_days=", "7",
                                        "queue=fifo", "name_wait=0", "node_exclusive=yes\r"});
  EXPECT_EQ(settings.fault, "");
  EXPECT_EQ(std::tuple(settings.track_all, settings.keep_days, settings.backfill, settings.name_wait_seconds,
                       settings.node_exclusive),
            std::tuple(true, 7, false, 0, true));
  EXPECT_EQ(settings.state_folder(0), "/s/root");
}

TEST(Settings, SharedFolderGetsAPartForEachUser) {
  EXPECT_EQ(parse_settings({"state_dir=/shared/100%%"}).state_folder(0), "/shared/100%/root");
}

TEST(Settings, KeepsTheFirstFaultAndTheSoundKeys) {
  for (const char* word : {"colour=red", "track", "queue=lifo", "keep_days=-1", "state_dir=here",
                           "state_dir=/a/%j", "state_dir=/a/%", "node_exclusive=2"}) {
    const auto settings = parse_settings({word, "name_wait=3"});
    EXPECT_TRUE(says(error_of([&] { settings.require_sound(); }), "plugstack.conf: ")) << word;
    EXPECT_EQ(settings.name_wait_seconds, 3);
  }
}

TEST(Settings, FindsTheLineThroughIncludes) {
  const ScratchFolder folder;
  make_private_folder(folder.path() + "/d");
  replace_file(folder.path() + "/main",
               "# optional steplace.so name_wait=1\nrequired x.so a=b\ninclude d/*.conf\n");
  replace_file(folder.path() + "/d/loop.conf", "include ../nowhere\n");
  replace_file(folder.path() + "/d/ours.conf", "\r\noptional\t/lib/steplace.so  name_wait=5 # a=b\r\n");
  const auto settings = read_plugstack(folder.path() + "/main");
  EXPECT_EQ(std::pair(settings.name_wait_seconds, settings.fault), std::pair(5, std::string()));
}

std::string read_hosts(const std::string& text) {
  return text_of(parse_host_file(text, "hosts", allocation_of({4, 4, 4})));
}

TEST(HostFile, ReadsTheFormsThatPeopleSave) {
  for (const char* text :
       {"n3\nn3\nn1\n", "n3*2\nn1", "n3,n3,n1,\n", "n3 n3 n1", "n3 slots=2 max_slots=4\nn1 slots=1\n",
        "n3:2\nn1:1\n", "n3 2\nn1\t1", "\xEF\xBB\xBF# hosts\r\n\r\n  N3 : 2  # big\r\nn1\r\n",
        "n3 SLOTS = 2\rn1\r", "me@n3 cpu=2\nn1.lab.test ifhn=ib0\n", "n[3,3]\nn[1]",
        "n3:2 binding=user:0,2\nn1", "n3:2:ifhn=ib0\nn1", "\"n3\",\"2\"\n\"n1\",\"1\"\n"}) {
    EXPECT_EQ(read_hosts(text), "n3:2 n1:1") << text;
  }
  EXPECT_EQ(read_hosts("n[2-3]*2\nn2"), "n2:2 n3:2 n2:1");
}

TEST(HostFile, NamesTheLineOfAFault) {
  for (const char* line : {"n9", "n2:0", "n2:-1", "n2 slots=", "n2:2 slots=2", "n2 colour=red",
                           "rank 0=n1 slot=0", "slots=2", ":2", "n2:1.5", "n2:99999999999", "n2:4000000"}) {
    EXPECT_TRUE(says(error_of([&] { read_hosts(std::string("n1\r\n\r\n") + line); }), "hosts, line 3: "))
        << line;
  }
  EXPECT_TRUE(says(error_of([] { read_hosts("# nothing\n"); }), "names no node"));
  EXPECT_TRUE(says(error_of([] { read_hosts(std::string("\xFF\xFEn\0", 4)); }), "UTF-16"));
}

TEST(NodeFinder, DoesNotGuessBetweenNodes) {
  Allocation allocation = allocation_of({1, 1, 1});
  allocation.nodes[0].host_name = "box.a.test";
  allocation.nodes[1].host_name = "box.b.test";
  allocation.nodes[2].address = "10.0.0.3";
  const NodeFinder finder(allocation);
  EXPECT_EQ(finder.find("BOX.b.test"), 1);
  EXPECT_EQ(finder.find("10.0.0.3"), 2);
  EXPECT_TRUE(says(error_of([&] { (void)finder.find("box"); }), "several nodes; name one of n[1-2]"));
  EXPECT_TRUE(finder.matches("box.c.test").empty());
  EXPECT_TRUE(finder.matches("10").empty());
}

TEST(Amounts, AsEachReleasePrintsThem) {
  EXPECT_EQ(parse_gres("gres:gpu:2"), (Gres{{"gpu", 2}}));
  EXPECT_EQ(parse_gres("cpu=2,gres/gpu:a100=2,gres/nic"), (Gres{{"gpu", 2}, {"gpu:a100", 2}, {"nic", 1}}));
  EXPECT_EQ(parse_gres("gpu:1g.5gb:2(IDX:0,3),net(CNT:1K)"),
            (Gres{{"gpu", 2}, {"gpu:1g.5gb", 2}, {"net", 1024}}));
  EXPECT_EQ(parse_gres("none"), Gres{});
  EXPECT_EQ(std::tuple(parse_megabytes("3000M"), parse_megabytes("2.5G"), parse_megabytes("7")),
            std::tuple(3000, 2560, 7));
  EXPECT_EQ(
      std::tuple(parse_minutes("00:05:00"), parse_minutes("1-02:00:00"), parse_minutes("2982616-04:14:00")),
      std::tuple(5, 1560, 0));
}

TEST(Text, UsersTextStaysText) {
  EXPECT_EQ(printable("a\x1b[2J\n\xc2\x9b\xff\xe6\xbc\xa2\xe6"),
            "a\\x1b[2J\\x0a\\xc2\\x9b\\xff\xe6\xbc\xa2\\xe6");
  EXPECT_EQ(shell_line({"echo", "", "it's $HOME"}), "echo '' 'it'\\''s $HOME'");
}

TEST(Guard, LetsNoExceptionOut) {
  std::string message;
  const auto note = [&](const std::string& text) { message = text; };
  EXPECT_EQ(guarded([] {}, note), 0);
  EXPECT_EQ(guarded([] { fail("no {}", "luck"); }, note), -1);
  EXPECT_EQ(message, "no luck");
  EXPECT_EQ(guarded([] { throw 7; }, [](const std::string& /*text*/) { throw std::bad_alloc(); }), -1);
}

}  // namespace
}  // namespace steplace
