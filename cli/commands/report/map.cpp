#include "cli/commands/report/map.hpp"

#include <array>

#include "cli/output/terminal.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/host_list/host_list.hpp"

namespace steplace {
namespace {

using NodeRanks = std::vector<const ReportedRank*>;

struct Cell {
  std::string text;
  Colour colour = Colour::plain;
};

std::vector<NodeRanks> ranks_by_node(const Report& report) {
  const auto& all = report.ranks();
  const bool has_live = any_of(all, [](const ReportedRank& rank) { return rank.live != nullptr; });
  Micros moment = 0;
  for (const ReportedRank& rank : all) moment = std::max(moment, rank.from);
  std::vector<NodeRanks> nodes(report.node_count());
  for (const ReportedRank& rank : all) {
    if (has_live ? rank.live != nullptr : rank.until > moment) nodes[rank.node].push_back(&rank);
  }
  return nodes;
}

/// The same for nodes that differ only in which steps and ranks they have.
std::string look_of(const NodeCpus& cpus, const NodeRanks& ranks, bool has_overlap) {
  std::string look = formatted("{} {}", static_cast<const void*>(&cpus), has_overlap);
  for (std::size_t at = 0; at < ranks.size(); ++at) {
    look += (at > 0 && ranks[at]->step == ranks[at - 1]->step ? " " : "|") + ranks[at]->mask->text + "/" +
            *ranks[at]->gpus;
  }
  return look;
}

class Drawing {
 public:
  Drawing(const Report& report, std::size_t width) : report_(&report), width_(width) {}

  void add_node(const std::vector<std::string>& names, NodeIndex node, const NodeRanks& ranks,
                bool has_overlap) {
    const NodeCpus& cpus = *report_->cpus_of(node);
    if (!lines_.empty()) lines_.emplace_back();
    add_text(names.size() == 1 ? names[0] : formatted("{}, drawn as {}", fold_hosts(names), names[0]),
             Colour::bold);
    std::map<int, NodeRanks> on_cpu;
    std::map<int, IdSet> unbound;
    for (const ReportedRank* rank : ranks) {
      if (rank->mask->tie == Tie::unbound) unbound[rank->step].insert(std::max(rank->rank, 0));
      for (const int cpu : rank->mask->tie == Tie::unbound ? IdSet{} : rank->mask->cpus) {
        on_cpu[cpu].push_back(rank);
      }
      letter_of(*rank);
    }
    // Socket and NUMA node, then core, then hardware thread.
    std::map<std::pair<int, int>, std::map<int, std::vector<Cell>>> blocks;
    for (const Cpu& cpu : cpus.topology()) {
      blocks[{cpu.socket, cpu.numa}][cpu.core].push_back(
          cell_for(on_cpu[cpu.id], cpus.job_cores().contains(cpu.id), !unbound.empty(), has_overlap));
    }
    for (const auto& [place, cores] : blocks) {
      add_block(formatted("socket {} NUMA {}", place.first, place.second), cores);
    }
    for (const auto& [step, numbers] : unbound) {
      lines_.push_back(formatted("  unbound: {} of {}", listed("rank", numbers), letters_.at(step)));
    }
    add_devices(node, ranks);
  }

  std::vector<std::string> lines() && {
    lines_.emplace_back();
    add_text(join(legend_, ", "));
    std::vector<std::string> signs;
    for (const auto& [sign, meaning] : signs_) signs.push_back(formatted("{} {}", sign, meaning));
    if (!signs.empty()) add_text(join(signs, ", "));
    return std::move(lines_);
  }

 private:
  void add_text(const std::string& text, Colour colour = Colour::plain) {
    for (const auto& line : wrap_to(printable(text), width_)) lines_.push_back(coloured(line, colour));
  }

  void add_devices(NodeIndex node, const NodeRanks& ranks) {
    const Devices& devices = report_->devices_of(node);
    const auto place_of = [](const Device& device) {
      return device.numa_nodes.empty() ? "" : " NUMA " + device.numa_nodes;
    };
    std::map<int, std::map<int, IdSet>> users;
    for (const ReportedRank* rank : ranks) {
      for (const int gpu : parse_id_list(*rank->gpus)) users[gpu][rank->step].insert(std::max(rank->rank, 0));
    }
    for (const int gpu : report_->job_gpus(node)) {
      std::vector<std::string> names;
      for (const auto& [step, numbers] : users[gpu])
        names.push_back(letters_.at(step) + format_id_list(numbers));
      lines_.push_back(formatted("  GPU {}{}  {}", gpu,
                                 gpu < length(devices.gpus) ? place_of(devices.gpus[gpu]) : "",
                                 names.empty() ? sign(".", "idle", Colour::faint).text : join(names, " ")));
    }
    for (const Device& card : devices.cards)
      lines_.push_back(printable(formatted("  network {}{}", card.name, place_of(card))));
  }

  /// a to z, then aa.
  const std::string& letter_of(const ReportedRank& rank) {
    const auto [entry, is_new] = letters_.try_emplace(rank.step);
    if (!is_new) return entry->second;
    for (std::size_t rest = letters_.size(); rest > 0; rest = (rest - 1) / 26) {
      entry->second.insert(0, 1, static_cast<char>('a' + (rest - 1) % 26));
    }
    const std::string name = rank.live != nullptr ? rank.live->program : report_->name_of_step(rank);
    legend_.push_back(formatted("{} = {} ({})", entry->second, report_->id_of(rank.step), name));
    return entry->second;
  }

  Cell sign(const std::string& text, const char* meaning, Colour colour) {
    signs_[text] = meaning;
    return {text, colour};
  }

  Cell cell_for(const NodeRanks& ranks, bool is_the_jobs, bool has_unbound, bool has_overlap) {
    constexpr std::array kColours{Colour::green, Colour::cyan, Colour::yellow, Colour::magenta, Colour::blue};
    if (ranks.empty() && !is_the_jobs) return sign("-", "not the job's", Colour::faint);
    if (ranks.empty()) {
      return has_unbound ? sign("~", "only unbound ranks", Colour::plain) : sign(".", "idle", Colour::faint);
    }
    const ReportedRank& first = *ranks[0];
    std::string text = letter_of(first) + (first.rank == kUnknownRank ? "?" : std::to_string(first.rank));
    if (!is_the_jobs) return {text + sign("<", "outside the job's CPUs", Colour::red).text, Colour::red};
    if (ranks.size() > 1 && has_overlap) {
      return {text + sign("!", "overlap with other ranks", Colour::red).text, Colour::red};
    }
    if (ranks.size() > 1) text += sign("+", "and other ranks", Colour::plain).text;
    return {text, kColours.at(static_cast<std::size_t>(std::max(first.rank, 0) + std::abs(first.step)) %
                              kColours.size())};
  }

  void add_block(const std::string& label, const std::map<int, std::vector<Cell>>& cores) {
    std::size_t cell_width = 0;
    std::size_t threads = 0;
    for (const auto& [core, cells] : cores) {
      cell_width = std::max(cell_width, std::to_string(core).size() + 1);
      for (const Cell& cell : cells) cell_width = std::max(cell_width, cell.text.size() + 1);
      threads = std::max(threads, cells.size());
    }
    const std::string heading = formatted("  {}  core", label);
    std::size_t room = 0;
    for (const auto& [core, cells] : cores) {
      if (room < cell_width) {
        lines_.push_back(heading);
        lines_.insert(lines_.end(), threads, std::string(heading.size(), ' '));
        room = std::max(width_, heading.size() + cell_width) - heading.size();
      }
      room -= cell_width;
      const std::size_t top = lines_.size() - threads - 1;
      lines_[top] += coloured(formatted("{:>{}}", core, cell_width), Colour::faint);
      for (std::size_t at = 0; at < threads; ++at) {
        const Cell cell = at < cells.size() ? cells[at] : Cell{};
        lines_[top + 1 + at] += coloured(formatted("{:>{}}", cell.text, cell_width), cell.colour);
      }
    }
  }

  const Report* report_;
  std::size_t width_;
  std::vector<std::string> lines_;
  std::map<int, std::string> letters_;
  std::vector<std::string> legend_;
  std::map<std::string, std::string> signs_;
};

}  // namespace

std::vector<std::string> draw_map(const Report& report, std::size_t width) {
  const auto ranks = ranks_by_node(report);
  IdSet overlapping;
  for (const auto& [node, finding] : report.findings()) {
    if (finding.kind == "overlap") overlapping.insert(node);
  }
  std::vector<std::pair<NodeIndex, std::vector<std::string>>> groups;
  std::map<std::string, std::size_t> group_of;
  for (NodeIndex node = 0; node < report.node_count(); ++node) {
    if (report.cpus_of(node) == nullptr) continue;
    const auto [group, is_new] = group_of.try_emplace(
        look_of(*report.cpus_of(node), ranks[node], overlapping.contains(node)) +
            format_id_list(report.job_gpus(node)) + devices_line(report.devices_of(node)),
        groups.size());
    if (is_new) groups.emplace_back(node, std::vector<std::string>{});
    groups[group->second].second.push_back(report.name_of(node));
  }
  Drawing drawing(report, width);
  for (const auto& [node, names] : groups) {
    drawing.add_node(names, node, ranks[node], overlapping.contains(node));
  }
  return std::move(drawing).lines();
}

}  // namespace steplace
