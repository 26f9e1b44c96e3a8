#include "cli/commands/report/node_cpus.hpp"

#include "common/base/format.hpp"

namespace steplace {

NodeCpus::NodeCpus(Topology topology, const IdSet& job_cpus)
    : topology_(std::move(topology)),
      job_(job_cpus.empty() ? ids_of(topology_) : job_cpus),
      job_cores_(widen(topology_, job_, &Cpu::core)) {}

Tie NodeCpus::tie_of(const IdSet& cpus) const {
  if (cpus.size() <= 1 || job_.empty()) return Tie::pinned;
  // By cores, as --hint=nomultithread leaves out the second threads.
  const IdSet cores = widen(topology_, cpus, &Cpu::core);
  if (is_within(job_, cores)) return Tie::unbound;
  if (parts_of(topology_, cpus, &Cpu::core).size() == 1 || !meet(cpus, job_)) return Tie::pinned;
  for (const auto part : {&Cpu::socket, &Cpu::numa}) {
    if (is_within(common_to(widen(topology_, cpus, part), job_), cores)) return Tie::loose;
  }
  return Tie::pinned;
}

const Mask& NodeCpus::mask(std::string_view list) {
  if (const auto known = masks_.find(list); known != masks_.end()) return known->second;
  const IdSet cpus = parse_id_list(std::string(list));
  const auto parts = [&](int Cpu::* part) { return format_id_list(parts_of(topology_, cpus, part)); };
  Mask& mask = masks_[std::string(list)] = {
      cpus, tie_of(cpus), std::string(list), parts(&Cpu::core), parts(&Cpu::socket), parts(&Cpu::numa), {}};
  for (auto& [text, other] : masks_) {
    if (&other == &mask || !meet(cpus, other.cpus)) continue;
    mask.neighbours.push_back(&other);
    other.neighbours.push_back(&mask);
  }
  return mask;
}

std::string listed(std::string_view noun, const IdSet& ids) {
  return formatted("{}{} {}", noun, ids.size() == 1 ? "" : "s", format_id_list(ids));
}

}  // namespace steplace
