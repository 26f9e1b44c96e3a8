// This host makes a file in the state folder. A task on each node then says what it sees.

#include <fcntl.h>
#include <unistd.h>

#include <map>

#include "cli/command.hpp"
#include "cli/commands/doctor/checks.hpp"
#include "cli/output/printing.hpp"
#include "cli/output/terminal.hpp"
#include "cli/process/installation.hpp"
#include "cli/process/programs.hpp"
#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/lists.hpp"
#include "common/base/nfs_cache.hpp"
#include "common/base/process.hpp"
#include "common/base/text.hpp"
#include "common/host_list/host_list.hpp"
#include "common/ledger/layout.hpp"
#include "common/slurm/probe_step.hpp"
#include "common/slurm/site.hpp"
#include "spank/task_setup.hpp"

namespace steplace {
namespace {

constexpr const char* kNodeCommand = "doctor-node";
constexpr const char* kChooseFolder =
    "set state_dir, or STEPLACE_STATE_DIR for you alone, to a folder that all hosts share and can write to; "
    "without one, no history is kept";
constexpr int kSecondsToStart = 30;
constexpr int kSecondsToAnswer = 15;

class TestFile {
 public:
  explicit TestFile(const std::string& folder)
      : file_(File::open(formatted("{}/doctor-{}-{}", folder, this_host(), getpid()), O_RDWR | O_CREAT)) {}
  TestFile(const TestFile&) = delete;
  TestFile& operator=(const TestFile&) = delete;
  ~TestFile() { unlink(file_.path().c_str()); }

  [[nodiscard]] const std::string& path() const { return file_.path(); }

 private:
  File file_;
};

/// One line: "doctor-node NODE", then a word for each thing that holds.
int answer(const std::string& path) {
  alarm(kSecondsToAnswer);
  std::string line =
      formatted("{} {} answered", kNodeCommand, environment("SLURMD_NODENAME").value_or(this_host()));
  // The node half takes this variable out of every step.
  if (!environment(kPmiMappingVariable)) line += " plugin";
  refresh_way_to(path);
  const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (file) line += " folder";
  if (!base_name(path).starts_with("doctor-" + this_host() + "-")) line += " elsewhere";
  print_line(line);
  return 0;
}

class NodeWords {
 public:
  explicit NodeWords(const Words& lines) {
    for (const auto& line : lines) {
      const auto words = split(line, " ");
      const auto start = std::find(words.begin(), words.end(), kNodeCommand);
      if (words.end() - start > 2) words_[start[1]].assign(start + 2, words.end());
    }
  }

  /// A host list.
  [[nodiscard]] std::string nodes(const char* word, bool with = true) const {
    std::vector<std::string> names;
    for (const auto& [node, words] : words_) {
      if (contains(words, word) == with) names.push_back(node);
    }
    return fold_hosts(names);
  }
  [[nodiscard]] std::string nodes_without(const char* word) const { return nodes(word, false); }

 private:
  std::map<std::string, std::vector<std::string>> words_;
};

Printed ask_nodes(const std::string& path, const std::vector<std::string>& srun_options) {
  Words command{"env",
                formatted("{}=1", kProbeVariable),
                formatted("{}=none", kPmiMappingVariable),
                "srun",
                formatted("--job-name={}", kProbeStepName),
                formatted("--immediate={}", kSecondsToStart),
                "--quiet",
                "--export=ALL",
                "--mpi=none",
                "--cpu-bind=none",
                "--chdir=/"};
  if (environment("SLURM_JOB_ID")) {
    const std::string nodes = environment("SLURM_JOB_NUM_NODES").value_or("1");
    command.insert(command.end(), {"--overlap", "--gres=none", "--mem=0", "-c1", "--ntasks-per-node=1",
                                   "-N" + nodes, "-n" + nodes});
  } else {
    command.insert(command.end(), {"--time=1", "--nodes=1-2"});
  }
  command.insert(command.end(), srun_options.begin(), srun_options.end());
  command.insert(command.end(), {own_program(), kNodeCommand, path});
  ProgressLine progress;
  int seconds = 0;
  return capture(command, 2 * kSecond * kSecondsToStart,
                 [&] { progress.show(formatted("steplace: waiting for the nodes, {} s", ++seconds)); });
}

Check judge_step(const NodeWords& answers, const Printed& printed) {
  constexpr const char* kCheck = "nodes";
  const std::string nodes = answers.nodes("answered");
  if (printed.succeeded && !nodes.empty()) return {kCheck, formatted("the command runs on {}", nodes)};
  const Words& errors = printed.errors;
  return {kCheck,
          formatted("the step on the nodes failed: {}",
                    errors.empty() ? "they did not answer in time" : errors[0]),
          formatted("if the nodes are busy, run this inside a job, or give srun's options after --, as in "
                    "'steplace doctor -- --partition=debug'; else see that they have {}",
                    own_program())};
}

Check judge_plugin(const NodeWords& answers, const Settings& settings) {
  constexpr const char* kCheck = "node plugin";
  if (!settings.node_half)
    return {kCheck, "not needed: the line has node_half=no, as under 'steplace enable'"};
  const std::string lacking = answers.nodes_without("plugin");
  if (lacking.empty()) return {kCheck, formatted("it is loaded on {}", answers.nodes("plugin"))};
  return {kCheck, formatted("it is not loaded on {}", lacking),
          "give those nodes the same plugstack line and plugin as this host; slurmd's log may say more"};
}

Check judge_folder(const NodeWords& answers, const std::string& folder) {
  constexpr const char* kCheck = "sharing";
  if (const std::string lacking = answers.nodes_without("folder"); !lacking.empty()) {
    return {kCheck, formatted("a new file in {} cannot be opened for writing on {}", folder, lacking),
            kChooseFolder};
  }
  const std::string others = answers.nodes("elsewhere");
  if (others.empty()) return {kCheck, "only this host was tried; run this in a job of two nodes to see more"};
  return {kCheck, formatted("this host's files are seen on {}", others)};
}

Command describe_command() {
  const auto path = std::make_shared<std::string>();
  return {.name = kNodeCommand,
          .group = Group::hidden,
          .help = "What 'steplace doctor' runs on each node",
          .parameters = {{"file", path.get(), "The file that it has made"}},
          .run = calling(answer, path)};
}

const Registration kRegistration(describe_command);

}  // namespace

void check_folder_and_nodes(Checks& checks, const Settings& settings, bool local,
                            const std::vector<std::string>& srun_options) {
  std::string folder;
  std::optional<TestFile> file;
  try {
    folder = user_state_dir(settings);
    make_private_folder(folder);
    file.emplace(folder);
    checks.push_back({"state folder", formatted("{} takes files", folder)});
  } catch (const Error& error) {
    checks.push_back({"state folder", error.what(), kChooseFolder});
    return;
  }
  if (local) return;
  const Printed printed = ask_nodes(file->path(), srun_options);
  const NodeWords answers(printed.lines);
  checks.push_back(judge_step(answers, printed));
  if (answers.nodes("answered").empty()) return;
  checks.push_back(judge_plugin(answers, settings));
  checks.push_back(judge_folder(answers, folder));
}

}  // namespace steplace
