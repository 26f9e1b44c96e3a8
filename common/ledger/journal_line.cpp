#include "common/ledger/journal_line.hpp"

#include "common/base/lists.hpp"
#include "common/ledger/schema.hpp"
#include "common/record/json.hpp"

namespace steplace {

Json to_record(const Run& run) {
  return Json::array({run.node, run.tasks});
}

void from_record(const Json& json, Run& run) {
  from_record(json.at(0), run.node);
  from_record(json.at(1), run.tasks);
}

Json to_record(const NodeList& nodes) {
  return to_record(nodes.all());
}

void from_record(const Json& json, NodeList& nodes) {
  from_record(json, nodes.edit());
}

namespace {

// All other code indexes, divides and adds without looking.

/// For clocks, tickets and amounts: no real one gets there, and sums of a few do not overflow.
constexpr std::int64_t kVast = std::int64_t{1} << 58;
constexpr std::int64_t kMostCrowding = 1 << 20;

bool are_within(std::int64_t least, std::int64_t most, std::initializer_list<std::int64_t> values) {
  return all_of(values, [&](std::int64_t value) { return value >= least && value <= most; });
}

bool are_within(std::int64_t least, std::int64_t most, const Gres& gres) {
  return all_of(gres, [&](const auto& each) { return are_within(least, most, {each.second}); });
}

bool is_sound(const Node& node) {
  const auto& [cpus, memory_mb, gres] = node.resources;
  return are_within(0, UINT16_MAX, {cpus, node.sockets}) &&
         are_within(1, UINT16_MAX, {node.threads_per_core}) && are_within(0, kVast, {memory_mb}) &&
         are_within(0, kVast, gres);
}

bool is_sound(const Request& request) {
  const Demand& demand = request.demand;
  const Wish& wish = request.wish;
  return are_within(0, INT32_MAX,
                    {wish.plane, wish.tasks, wish.min_nodes, wish.max_nodes, demand.cpus_per_gpu}) &&
         wish.group >= 0 && demand.cpus_per_task > 0 && are_within(1, kMostCrowding, {demand.crowding}) &&
         are_within(0, kVast, {demand.memory_per_node, demand.memory_per_cpu, demand.memory_per_gpu}) &&
         are_within(0, kVast, demand.gres_per_node) && are_within(1, kVast, demand.gres_per_task);
}

bool is_sound(const Step& step, const Allocation& allocation) {
  const auto is_node = [&](NodeIndex node) { return node >= 0 && node < length(allocation.nodes); };
  const auto is_map = [&](const RankMap& map) {
    std::int64_t tasks = 0;
    for (const Run& run : map) tasks += run.tasks;
    return tasks <= INT32_MAX &&
           all_of(map, [&](const Run& run) { return is_node(run.node) && run.tasks > 0; });
  };
  const auto has_sound_times = [](const Link& link) {
    return are_within(0, kVast, {link.last_end, link.last_failure});
  };
  const Wish& wish = step.request.wish;
  const Progress& progress = step.progress;
  return all_of(progress.links, has_sound_times) && are_within(1, kVast, {step.ticket}) &&
         is_sound(step.request) && all_of(wish.required, is_node) && all_of(wish.excluded, is_node) &&
         all_of(wish.order, is_node) && all_of(wish.rank0, is_node) && is_map(wish.map) &&
         is_map(progress.map) && is_map(progress.replay) &&
         (progress.meeting_node == kUnknown || is_node(progress.meeting_node)) &&
         are_within(kUnknown, kVast,
                    {progress.first_at, progress.eldest_at, progress.granted_at, progress.arrived,
                     progress.granted, progress.started, progress.ended});
}

}  // namespace

std::string header_line(const Allocation& allocation) {
  return json_text({{"steplace_ledger", kLedgerFormat}, {"allocation", to_record(allocation)}}) + "\n";
}

std::string entry_line(const Entry& entry) {
  // A line that could not be read again would stop every step of the job.
  if (!is_sound(entry.step.request)) {
    fail("the step asks for more memory or GRES than can be counted; ask for less");
  }
  Json line{{"event", to_record(entry.event)}, {"ticket", entry.step.ticket}};
  // The last line of a step repeats its request, so that the history can be read from those lines alone.
  if (entry.event == Event::arrived || entry.event == Event::ended) {
    line["request"] = to_record(entry.step.request);
  }
  line["progress"] = to_record(entry.step.progress);
  return json_text(line) + "\n";
}

Allocation parse_header(std::string_view line) {
  const Json json = Json::parse(line);
  int format = 0;
  from_record(json.at("steplace_ledger"), format);
  if (format > kLedgerFormat) {
    fail("it has format {}, from a newer steplace; this one reads {}", format, kLedgerFormat);
  }
  Allocation allocation;
  from_record(json.at("allocation"), allocation);
  if (allocation.nodes.empty() ||
      !all_of(allocation.nodes, [](const Node& node) { return is_sound(node); })) {
    fail("its nodes are not sound");
  }
  return allocation;
}

Entry parse_entry(std::string_view line, const Allocation& allocation) {
  const Json json = Json::parse(line);
  Entry entry;
  from_record(json.at("event"), entry.event);
  from_record(json, entry.step);
  if (!is_sound(entry.step, allocation)) fail("a step has values out of range");
  return entry;
}

std::string ticket_word(Ticket ticket) {
  return formatted("\"ticket\":{},", ticket);
}

bool is_success_line(std::string_view line) {
  constexpr std::string_view kWord = R"("exit_status":0)";
  return line.find(kWord) != std::string_view::npos;
}

bool is_end_line(std::string_view line) {
  return line.starts_with(R"({"event":"ended")");
}

}  // namespace steplace
