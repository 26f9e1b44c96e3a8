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
    Field{"stopped", &Rank::stopped},
    Field{"threads", &Rank::threads}};

template <> inline constexpr auto kSchema<NodeView> = std::tuple{
    Field{"node", &NodeView::node},
    Field{"topology", &NodeView::topology},
    Field{"job_cpus", &NodeView::job_cpus},
    Field{"unbound_cpus", &NodeView::unbound_cpus},
    Field{"ranks", &NodeView::ranks}};
// clang-format on

}  // namespace steplace
