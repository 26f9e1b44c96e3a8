#include "common/ledger/journal_line.hpp"

#include "common/base/lists.hpp"
#include "common/ledger/json_record.hpp"

namespace steplace {
namespace {

/// All other code indexes and divides by these without looking.
bool is_sound(const Step& step, const Allocation& allocation) {
  const auto is_node = [&](NodeIndex node) { return node >= 0 && node < length(allocation.nodes); };
  const auto is_map = [&](const RankMap& map) {
    return all_of(map, [&](const Run& run) { return is_node(run.node) && run.tasks > 0; });
  };
  const Wish& wish = step.request.wish;
  const Demand& demand = step.request.demand;
  const Progress& progress = step.progress;
  return step.ticket > kNobody && all_of(wish.required, is_node) && all_of(wish.excluded, is_node) &&
         all_of(wish.order, is_node) && all_of(wish.rank0, is_node) && is_map(wish.map) && wish.plane >= 0 &&
         is_map(progress.map) && is_map(progress.replay) &&
         (progress.meeting_node == kUnknown || is_node(progress.meeting_node)) && demand.cpus_per_task > 0 &&
         demand.crowding > 0 &&
         all_of(demand.gres_per_task, [](const auto& gres) { return gres.second > 0; });
}

}  // namespace

std::string header_line(const Allocation& allocation) {
  return json_text({{"steplace_ledger", kLedgerFormat}, {"allocation", to_record(allocation)}}) + "\n";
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
      any_of(allocation.nodes, [](const Node& node) { return node.threads_per_core < 1; })) {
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

std::vector<std::string_view> whole_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (auto end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    lines.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  return lines;
}

bool mentions_ticket(std::string_view text, Ticket ticket) {
  return text.find(formatted("\"ticket\":{},", ticket)) != std::string_view::npos;
}

bool is_end_line(std::string_view line) {
  return line.starts_with(R"({"event":"ended")");
}

}  // namespace steplace
