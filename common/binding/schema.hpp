#pragma once

// The fields of a node's topology, as the ledger keeps it, and of a probe's answer.

#include "common/base/fields.hpp"
#include "common/binding/rank.hpp"

namespace steplace {

// clang-format off
template <> inline constexpr auto kSchema<Cpu> = std::tuple{
    Field{"id", &Cpu::id},
    Field{"core", &Cpu::core},
    Field{"socket", &Cpu::socket},
    Field{"numa", &Cpu::numa}};

template <> inline constexpr auto kSchema<Device> = std::tuple{
    Field{"name", &Device::name},
    Field{"numa_nodes", &Device::numa_nodes},
    Field{"cpus", &Device::cpus},
    Field{"files", &Device::files}};

template <> inline constexpr auto kSchema<Devices> = std::tuple{
    Field{"gpus", &Devices::gpus},
    Field{"cards", &Devices::cards},
    Field{"are_constrained", &Devices::are_constrained},
    Field{"are_amds", &Devices::are_amds}};

template <> inline constexpr auto kSchema<Thread> = std::tuple{
    Field{"id", &Thread::id},
    Field{"process", &Thread::process},
    Field{"name", &Thread::name},
    Field{"cpus", &Thread::cpus},
    Field{"last_cpu", &Thread::last_cpu},
    Field{"ticks", &Thread::ticks},
    Field{"busy", &Thread::busy}};

template <> inline constexpr auto kSchema<Rank> = std::tuple{
    Field{"job", &Rank::job},
    Field{"step", &Rank::step},
    Field{"rank", &Rank::rank},
    Field{"pid", &Rank::pid},
    Field{"program", &Rank::program},
    Field{"root", &Rank::root},
    Field{"task", &Rank::task},
    Field{"launcher", &Rank::launcher},
    Field{"cpus_allowed", &Rank::cpus_allowed},
    Field{"mems_allowed", &Rank::mems_allowed},
    Field{"cpus_at_launch", &Rank::cpus_at_launch},
    Field{"thread_binder", &Rank::thread_binder},
    Field{"is_by_hydra", &Rank::is_by_hydra},
    Field{"local_rank", &Rank::local_rank},
    Field{"cpus_per_task", &Rank::cpus_per_task},
    Field{"overcommits", &Rank::overcommits},
    Field{"gpus", &Rank::gpus},
    Field{"gpus_at_launch", &Rank::gpus_at_launch},
    Field{"open_gpus", &Rank::open_gpus},
    Field{"may_share_gpus", &Rank::may_share_gpus},
    Field{"has_unknown_gpus", &Rank::has_unknown_gpus},
    Field{"stopped", &Rank::stopped},
    Field{"threads", &Rank::threads}};

template <> inline constexpr auto kSchema<NodeView> = std::tuple{
    Field{"node", &NodeView::node},
    Field{"topology", &NodeView::topology},
    Field{"job_cpus", &NodeView::job_cpus},
    Field{"unbound_cpus", &NodeView::unbound_cpus},
    Field{"devices", &NodeView::devices},
    Field{"ranks", &NodeView::ranks}};
// clang-format on

}  // namespace steplace
