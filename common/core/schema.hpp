#pragma once

// The fields of a ledger's records, once, for the journal and the protocol.
// The journal leaves out a field that has its default, so names and defaults are both part of its format.

#include "common/base/json.hpp"
#include "common/core/queue/gpus.hpp"
#include "common/core/queue/state.hpp"

namespace steplace {

// clang-format off
template <> inline constexpr auto kSchema<Event> = std::array{
    "arrived", "linked", "came_first", "became_eldest", "granted", "claimed", "lapsed", "resumed", "started",
    "orphaned", "ended"};
template <> inline constexpr auto kSchema<Phase> = std::array{
    "waiting", "granted", "starting", "running", "orphaned", "ended"};
template <> inline constexpr auto kSchema<Picker> = std::array{"queue", "slurm", "slurm_when_calm"};
template <> inline constexpr auto kSchema<Rule> = std::array{"widest", "available", "fewest", "pack"};
template <> inline constexpr auto kSchema<LinkKind> = std::array{"share", "join", "like", "after", "after_ok"};

template <> inline constexpr auto kSchema<Resources> = std::tuple{
    Field{"cpus", &Resources::cpus},
    Field{"memory_mb", &Resources::memory_mb},
    Field{"gres", &Resources::gres}};

template <> inline constexpr auto kSchema<Node> = std::tuple{
    Field{"name", &Node::name},
    Field{"host_name", &Node::host_name},
    Field{"address", &Node::address},
    Field{"features", &Node::features},
    Field{"sockets", &Node::sockets},
    Field{"threads_per_core", &Node::threads_per_core},
    Field{"resources", &Node::resources},
    Field{"gpus", &Node::gpus},
    Field{"lost", &Node::lost}};

template <> inline constexpr auto kSchema<Allocation> = std::tuple{
    Field{"job", &Allocation::job},
    Field{"alias", &Allocation::alias},
    Field{"submitted", &Allocation::submitted},
    Field{"restarts", &Allocation::restarts},
    Field{"batch_host", &Allocation::batch_host},
    Field{"gpus_per_node", &Allocation::gpus_per_node},
    Field{"nodes", &Allocation::nodes}};

template <> inline constexpr auto kSchema<Demand> = std::tuple{
    Field{"cpus_per_task", &Demand::cpus_per_task},
    Field{"threads_per_core", &Demand::threads_per_core},
    Field{"tasks_per_core", &Demand::tasks_per_core},
    Field{"tasks_per_socket", &Demand::tasks_per_socket},
    Field{"tasks_per_node", &Demand::tasks_per_node},
    Field{"tasks_per_gpu", &Demand::tasks_per_gpu},
    Field{"cpus_per_gpu", &Demand::cpus_per_gpu},
    Field{"crowding", &Demand::crowding},
    Field{"memory_per_node", &Demand::memory_per_node},
    Field{"memory_per_cpu", &Demand::memory_per_cpu},
    Field{"memory_per_gpu", &Demand::memory_per_gpu},
    Field{"gres_per_node", &Demand::gres_per_node},
    Field{"gres_per_task", &Demand::gres_per_task},
    Field{"all_cpus", &Demand::all_cpus},
    Field{"all_gres", &Demand::all_gres},
    Field{"inherits_gpus", &Demand::inherits_gpus},
    Field{"inherits_gpus_per_node", &Demand::inherits_gpus_per_node},
    Field{"lets_us_choose_gpus", &Demand::lets_us_choose_gpus},
    Field{"overlap", &Demand::overlap},
    Field{"forced", &Demand::forced}};

template <> inline constexpr auto kSchema<PlacementSpec> = std::tuple{
    Field{"tasks", &PlacementSpec::tasks},
    Field{"min_nodes", &PlacementSpec::min_nodes},
    Field{"max_nodes", &PlacementSpec::max_nodes},
    Field{"rule", &PlacementSpec::rule},
    Field{"plane", &PlacementSpec::plane},
    Field{"group", &PlacementSpec::group},
    Field{"gpus", &PlacementSpec::gpus},
    Field{"required", &PlacementSpec::required},
    Field{"excluded", &PlacementSpec::excluded},
    Field{"order", &PlacementSpec::order},
    Field{"rank0", &PlacementSpec::rank0},
    Field{"rank0_alone", &PlacementSpec::rank0_alone},
    Field{"map", &PlacementSpec::map}};

template <> inline constexpr auto kSchema<Process> = std::tuple{
    Field{"host", &Process::host},
    Field{"pid", &Process::pid},
    Field{"started", &Process::started}};

template <> inline constexpr auto kSchema<Owner> = std::tuple{
    Field{"process", &Owner::process},
    Field{"signed_in", &Owner::signed_in},
    Field{"token", &Owner::token}};

template <> inline constexpr auto kSchema<Request> = std::tuple{
    Field{"name", &Request::name},
    Field{"command", &Request::command},
    Field{"owner", &Request::owner},
    Field{"ancestors", &Request::ancestors},
    Field{"opted_in", &Request::opted_in},
    Field{"picker", &Request::picker},
    Field{"exclusive", &Request::exclusive},
    Field{"shares_with_any", &Request::shares_with_any},
    Field{"lane", &Request::lane},
    Field{"lane_cap", &Request::lane_cap},
    Field{"nice", &Request::nice},
    Field{"minutes", &Request::minutes},
    Field{"demand", &Request::demand},
    Field{"wish", &Request::spec}};

template <> inline constexpr auto kSchema<Link> = std::tuple{
    Field{"kind", &Link::kind},
    Field{"name", &Link::name},
    Field{"targets", &Link::targets},
    Field{"searched", &Link::searched},
    Field{"resolved", &Link::resolved},
    Field{"last_end", &Link::last_end},
    Field{"last_failure", &Link::last_failure}};

template <> inline constexpr auto kSchema<Progress> = std::tuple{
    Field{"phase", &Progress::phase},
    Field{"id", &Progress::id},
    Field{"map", &Progress::map},
    Field{"links", &Progress::links},
    Field{"hub", &Progress::hub},
    Field{"meeting_node", &Progress::meeting_node},
    Field{"replay", &Progress::replay},
    Field{"displaced", &Progress::displaced},
    Field{"crowds_in", &Progress::crowds_in},
    Field{"has_chosen_gpus", &Progress::has_chosen_gpus},
    Field{"paused", &Progress::paused},
    Field{"first_at", &Progress::nodes_granted_when_first},
    Field{"eldest_at", &Progress::nodes_granted_when_eldest},
    Field{"granted_at", &Progress::nodes_granted_before},
    Field{"arrived", &Progress::arrived},
    Field{"granted", &Progress::granted},
    Field{"started", &Progress::started},
    Field{"ended", &Progress::ended},
    Field{"exit_status", &Progress::exit_status},
    Field{"refusal", &Progress::refusal},
    Field{"lost_nodes", &Progress::lost_nodes}};

template <> inline constexpr auto kSchema<Step> = std::tuple{
    Field{"ticket", &Step::ticket},
    Field{"request", &Step::request},
    Field{"progress", &Step::progress}};

template <> inline constexpr auto kSchema<GpuCount> = std::tuple{
    Field{"count", &GpuCount::count},
    Field{"among", &GpuCount::among}};

template <> inline constexpr auto kSchema<GpuShare> = std::tuple{
    Field{"nodes", &GpuShare::nodes},
    Field{"wanted", &GpuShare::wanted},
    Field{"lender", &GpuShare::lender},
    Field{"users", &GpuShare::users}};

template <> inline constexpr auto kSchema<NamedRun> = std::tuple{
    Field{"node", &NamedRun::node},
    Field{"tasks", &NamedRun::tasks}};
// clang-format on

inline Json to_record(const Run& run) {
  return Json::array({run.node, run.tasks});
}

inline void from_record(const Json& json, Run& run) {
  from_record(json.at(0), run.node);
  from_record(json.at(1), run.tasks);
}

}  // namespace steplace
