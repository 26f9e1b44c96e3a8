#include "cli/command.hpp"
#include "cli/commands/report/gathering.hpp"
#include "cli/commands/report/map.hpp"
#include "cli/output/terminal.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/core/queue/links.hpp"
#include "common/host_list/host_list.hpp"

namespace steplace {
namespace {

/// A sweep that gets one thing wrong gets it wrong in every step. JSON has them all.
constexpr std::size_t kMostFindingsShown = 20;

struct ReportOptions {
  std::string target;
  bool threads = false;
  bool map = false;
  bool check = false;
  bool csv = false;
  bool json = false;
  int timeout = 10;
};

Json describe_thread(const Thread& thread) {
  return {{"thread", thread.id},         {"thread_name", thread.name},  {"pid", thread.process},
          {"cpus_allowed", thread.cpus}, {"last_cpu", thread.last_cpu}, {"busy", thread.busy}};
}

Json describe_changes(const std::vector<Sighting>& sightings) {
  Json changes = Json::array();
  for (const Sighting& sighting : sightings) {
    if (sighting.cpus_allowed.empty()) continue;
    changes.push_back({{"time", iso_time(sighting.time)},
                       {"cpus_allowed", sighting.cpus_allowed},
                       {"escaped_to", sighting.escaped_to}});
  }
  return changes;
}

std::string program_of(const ReportedRank& rank) {
  if (rank.live != nullptr) return rank.live->program;
  if (rank.sightings == nullptr) return "";
  const auto& all = *rank.sightings;
  return all[all.size() - (all.back().cpus_allowed.empty() ? 2 : 1)].program;
}

std::string numa_nodes_of(const Devices& devices, const std::string& gpus) {
  if (gpus.empty()) return "";
  IdSet nodes;
  for (const int gpu : parse_id_list(gpus)) {
    if (gpu < length(devices.gpus)) add_all(nodes, parse_id_list(devices.gpus[gpu].numa_nodes));
  }
  return format_id_list(nodes);
}

Json describe_devices(const Report& report) {
  Json rows = Json::array();
  for (NodeIndex node = 0; node < report.node_count(); ++node) {
    const Devices& devices = report.devices_of(node);
    const auto add = [&](const char* kind, const std::string& name, const Device& device) {
      rows.push_back({{"node", report.name_of(node)},
                      {"kind", kind},
                      {"name", name},
                      {"numa_nodes", device.numa_nodes}});
    };
    for (int gpu = 0; gpu < length(devices.gpus); ++gpu) add("gpu", std::to_string(gpu), devices.gpus[gpu]);
    for (const Device& card : devices.cards) add("network", card.name, card);
  }
  return rows;
}

/// Sets the fields of a row in turn. One that has them from an earlier rank keeps its memory.
class RowFiller {
 public:
  explicit RowFiller(Json& row)
      : fields_(&(row.is_object() ? row : row = Json::object()).get_ref<Json::object_t&>()) {}

  Json& next(const char* name) {
    if (filled_ == fields_->size()) fields_->emplace(name, nullptr);
    return std::next(fields_->begin(), static_cast<std::ptrdiff_t>(filled_++))->second;
  }
  void next(const char* name, const std::string& text) {
    Json& field = next(name);
    if (!field.is_string()) field = "";
    field.get_ref<std::string&>() = text;
  }
  void drop_the_rest() {
    while (fields_->size() > filled_) fields_->pop_back();
  }

 private:
  Json::object_t* fields_;
  std::size_t filled_ = 0;
};

void describe_rank(Json& row, const Report& report, const ReportedRank& rank, bool with_threads) {
  RowFiller fields(row);
  fields.next("step", report.id_of(rank.step));
  fields.next("name", report.name_of_step(rank));
  fields.next("rank") = rank.rank == kUnknownRank ? Json() : Json(rank.rank);
  fields.next("node", report.name_of(rank.node));
  fields.next("pid") = rank.pid;
  fields.next("program", program_of(rank));
  fields.next("cpus_allowed", rank.mask->text);
  fields.next("mems_allowed", *rank.mems_allowed);
  fields.next("source", rank.live != nullptr ? "live" : "recorded");
  fields.next("cores", rank.mask->cores);
  fields.next("sockets", rank.mask->sockets);
  fields.next("numa_nodes", rank.mask->numa_nodes);
  fields.next("gpus", *rank.gpus);
  if (rank.live != nullptr && rank.live->has_unknown_gpus) row["gpus"] = nullptr;
  fields.next("gpu_numa_nodes", numa_nodes_of(report.devices_of(rank.node), *rank.gpus));
  fields.next("open_gpus", rank.live != nullptr ? rank.live->open_gpus : "");
  fields.drop_the_rest();
  if (rank.sightings != nullptr) row["changes"] = describe_changes(*rank.sightings);
  if (with_threads && rank.live != nullptr) {
    for (const Thread& thread : rank.live->threads) row["threads"].push_back(describe_thread(thread));
  }
}

RowSource rank_rows(const Report& report, bool with_threads) {
  return {.count = report.ranks().size(), .refill = [&report, with_threads](std::size_t at, Json& row) {
            describe_rank(row, report, report.ranks()[at], with_threads);
          }};
}

Json thread_rows(const Report& report) {
  Json rows = Json::array();
  for (const ReportedRank& rank : report.ranks()) {
    if (rank.live == nullptr) continue;
    for (const Thread& thread : rank.live->threads) {
      describe_rank(rows.emplace_back(), report, rank, false);
      rows.back().update(describe_thread(thread));
    }
  }
  return rows;
}

void print_rows(const Report& report, const ReportOptions& options) {
  const auto print = [&](const std::vector<Column>& columns, const auto& rows) {
    options.csv ? print_csv(columns, rows) : print_table(columns, rows);
  };
  if (options.threads) {
    return print({{"STEP", "step"},
                  {"RANK", "rank"},
                  {"NODE", "node"},
                  {"PID", "pid"},
                  {"THREAD", "thread"},
                  {"NAME", "thread_name"},
                  {"CPUS_ALLOWED", "cpus_allowed"},
                  {"LAST_CPU", "last_cpu"},
                  {"BUSY", "busy"}},
                 thread_rows(report));
  }
  std::vector<Column> columns{{"STEP", "step"},       {"NAME", "name"},
                              {"RANK", "rank"},       {"NODE", "node"},
                              {"PID", "pid"},         {"CPUS_ALLOWED", "cpus_allowed"},
                              {"CORES", "cores"},     {"SOCKETS", "sockets"},
                              {"NUMA", "numa_nodes"}, {"MEMS_ALLOWED", "mems_allowed"},
                              {"SOURCE", "source"},   {"PROGRAM", "program"}};
  // In a CSV file the other columns keep their places.
  if (report.has_gpus()) {
    columns.insert(columns.end() - (options.csv ? 0 : 2),
                   {{"GPUS", "gpus"}, {"GPU_NUMA", "gpu_numa_nodes"}, {"OPEN_GPUS", "open_gpus"}});
  }
  print(columns, rank_rows(report, false));
}

void print_document(const Report& report, const Answers& answers, bool with_threads) {
  Json document = document_for(report.job());
  std::set<std::string> missing(answers.unanswered.begin(), answers.unanswered.end());
  missing.insert(report.not_recorded().begin(), report.not_recorded().end());
  Json& unanswered = document["unanswered"] = Json::array();
  for (NodeIndex node = 0; node < report.node_count(); ++node) {
    if (missing.contains(report.name_of(node))) unanswered.push_back(report.name_of(node));
  }
  Json& findings = document["findings"] = Json::array();
  for (const auto& [node, finding] : report.findings()) {
    findings.push_back({{"kind", finding.kind},
                        {"node", report.name_of(node)},
                        {"message", formatted("{}. Likely cause: {}. Cure: {}.", finding.summary,
                                              finding.cause, finding.cure)},
                        {"fault", finding.is_fault},
                        {"cause", finding.cause},
                        {"cure", finding.cure}});
  }
  if (report.has_gpus()) document["devices"] = describe_devices(report);
  print_json(document, "tasks", rank_rows(report, with_threads));
}

/// One finding stands for the same on other nodes.
std::vector<std::string> finding_lines(const Report& report) {
  std::vector<std::pair<const NodeFinding*, std::vector<std::string>>> groups;
  std::map<std::tuple<std::string, bool, std::string>, std::size_t> group_of;
  for (const NodeFinding& some : report.findings()) {
    const Finding& finding = some.finding;
    const auto [group, is_new] =
        group_of.try_emplace({finding.kind, finding.is_fault, finding.cause}, groups.size());
    if (is_new || groups[group->second].first->node == some.node) {
      group->second = groups.size();
      groups.emplace_back(&some, std::vector<std::string>{});
    } else if (auto& others = groups[group->second].second;
               others.empty() || others.back() != report.name_of(some.node)) {
      others.push_back(report.name_of(some.node));
    }
  }
  std::vector<std::string> lines;
  for (std::size_t at = 0; at < std::min(groups.size(), kMostFindingsShown); ++at) {
    const auto& [node, finding] = *groups[at].first;
    const auto& others = groups[at].second;
    lines.push_back(formatted("{}: {} on {}: {}{}", finding.is_fault ? "Fault" : "Note", finding.kind,
                              report.name_of(node), finding.summary,
                              others.empty() ? "" : "; the like on " + fold_hosts(others)));
    lines.push_back("  Likely cause: " + finding.cause);
    lines.push_back("  Cure: " + finding.cure);
  }
  if (groups.size() > kMostFindingsShown) {
    lines.push_back(formatted("And {} more; --json has all, and JOB.STEP those of one step.",
                              groups.size() - kMostFindingsShown));
  }
  return lines;
}

std::vector<std::string> gap_lines(const Report& report, const Answers& answers) {
  std::vector<std::string> lines;
  if (!answers.unanswered.empty()) {
    lines.push_back(formatted(
        "No answer from {}{}. Only what was recorded there is shown.", fold_hosts(answers.unanswered),
        answers.trouble.empty() ? " in time; --timeout waits longer" : " (" + answers.trouble + ")"));
  }
  auto unrecorded = report.not_recorded();
  const std::set<std::string> silent(answers.unanswered.begin(), answers.unanswered.end());
  std::erase_if(unrecorded, [&](const std::string& node) { return silent.contains(node); });
  if (!unrecorded.empty()) {
    lines.push_back(
        formatted("Not recorded: tasks on {}. They started before the job had a ledger, or could not write "
                  "to it, or those nodes do not load the plugin.",
                  fold_hosts(unrecorded)));
  }
  return lines;
}

void print_for_people(const Report& report, const Answers& answers, const ReportOptions& options) {
  if (report.ranks().empty() && !options.csv) {
    print_line(
        formatted("Job {} has no running or recorded ranks. Steps are recorded from its first steplace "
                  "option on, such as --track-steps, by nodes that load the plugin.",
                  report.job()));
  } else if (options.map) {
    constexpr std::size_t kPipeWidth = 120;
    for (const auto& line : draw_map(report, terminal_size() ? terminal_size()->columns : kPipeWidth)) {
      print_text(line + "\n");
    }
  } else {
    print_rows(report, options);
  }

  auto lines = gap_lines(report, answers);
  for (auto& line : finding_lines(report)) lines.push_back(std::move(line));
  // What is there for a program to read stays clean.
  if (options.csv || no_header) {
    for (const auto& line : lines) std::fputs((printable(line) + "\n").c_str(), stderr);
    return;
  }
  if (!lines.empty()) print_line("");
  for (const auto& line : lines) {
    print_text(coloured(printable(line), line.starts_with("Fault") ? Colour::red : Colour::plain) + "\n");
  }
}

bool names_only_ended_steps(const Target& target) {
  if (target.step.empty() || parse_step_word(target.step).value_or(0) < 0) return false;
  return !any_of(view_job(target).state.steps,
                 [&](const auto& entry) { return is_called(entry.second, target.step, target.job); });
}

int run_report(const ReportOptions& options) {
  if (static_cast<int>(options.map) + static_cast<int>(options.csv) + static_cast<int>(options.json) > 1) {
    fail("give only one of --map, --csv and --json");
  }
  if (options.map && options.threads) fail("--map draws ranks, not threads; drop --threads or --map");
  const Target target = find_job_or_step(options.target);
  std::optional<Probe> probe;
  Answers answers;
  if (target.record && target.record->running && !names_only_ended_steps(target)) {
    answers = probe.emplace(*target.record, false).ask(options.timeout * kSecond, true);
  }
  // Only now, so that a step which ends meanwhile is either seen live or known to have ended.
  const JobView view = view_job(target);
  const Report report(view, answers, target.step);
  options.json ? print_document(report, answers, options.threads)
               : print_for_people(report, answers, options);
  flush_output();

  if (!options.check) return 0;
  if (any_of(report.findings(), [](const NodeFinding& some) { return some.finding.is_fault; })) return 1;
  if (probe && answers.nodes.empty()) {
    fail("no node of job {} has answered, so nothing live was checked; try again", target.job);
  }
  return 0;
}

Command describe_command() {
  const auto options = std::make_shared<ReportOptions>();
  return {
      .name = "report",
      .group = Group::see,
      .help = "Show the CPUs and GPUs that each rank has, and what is wrong with them",
      .examples = {"steplace report", "steplace report 4711 --map", "steplace report 4711.2 --threads",
                   "steplace report --check --json"},
      .parameters = {job_parameter(options->target),
                     {"--map", &options->map, "Draw each node's sockets and cores, with the ranks on them"},
                     {"--threads", &options->threads, "List the threads of running ranks"},
                     {"--check", &options->check, "Exit with 1 if there is a fault"},
                     {"--timeout", &options->timeout, "Seconds to wait for the nodes", 1, 3600},
                     {"--csv", &options->csv, "Print CSV"},
                     json_parameter(options->json)},
      .run = calling(run_report, options)};
}

const Registration kRegistration(describe_command);

}  // namespace
}  // namespace steplace
