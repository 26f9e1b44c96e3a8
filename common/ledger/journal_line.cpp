#include "common/ledger/journal_line.hpp"

#include <cstring>

#include "common/base/json.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/core/schema.hpp"

namespace steplace {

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
  const PlacementSpec& spec = request.spec;
  return are_within(0, INT32_MAX,
                    {spec.plane, spec.tasks, spec.min_nodes, spec.max_nodes, demand.cpus_per_gpu}) &&
         spec.group >= 0 && demand.cpus_per_task > 0 && are_within(1, kMostCrowding, {demand.crowding}) &&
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
  const PlacementSpec& spec = step.request.spec;
  const Progress& progress = step.progress;
  return all_of(progress.links, has_sound_times) && are_within(1, kVast, {step.ticket}) &&
         is_sound(step.request) && all_of(spec.required, is_node) && all_of(spec.excluded, is_node) &&
         all_of(spec.order, is_node) && all_of(spec.rank0, is_node) && is_map(spec.map) &&
         is_map(progress.map) && is_map(progress.replay) &&
         (progress.meeting_node == kUnknown || is_node(progress.meeting_node)) &&
         are_within(kUnknown, kVast,
                    {progress.nodes_granted_when_first, progress.nodes_granted_when_eldest,
                     progress.nodes_granted_before, progress.arrived, progress.granted, progress.started,
                     progress.ended});
}

}  // namespace

std::string header_line(const Allocation& allocation) {
  return json_text({{"steplace_ledger", kLedgerFormat}, {"allocation", to_record(allocation)}}) + "\n";
}

bool is_recordable(const Request& request) {
  return is_sound(request);
}

std::string entry_line(const Entry& entry) {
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

std::optional<Ticket> ticket_in(std::string_view line) {
  constexpr std::string_view kWord = R"(","ticket":)";
  const auto at = line.find(kWord);
  if (!line.starts_with(R"({"event":")") || at == std::string_view::npos) return std::nullopt;
  line.remove_prefix(at + kWord.size());
  return parse_int(line.substr(0, line.find(',')));
}

bool tells_of_lost_nodes(std::string_view line) {
  constexpr std::string_view kWord = R"(lost_nodes":)";
  return memmem(line.data(), line.size(), kWord.data(), kWord.size()) != nullptr;
}

bool is_end_line(std::string_view line) {
  return line.starts_with(R"({"event":"ended")");
}

}  // namespace steplace
