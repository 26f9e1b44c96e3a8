#include "spank/task_setup.hpp"

#include "common/base/json.hpp"
#include "common/base/text.hpp"
#include "common/core/schema.hpp"

namespace steplace {

// clang-format off
template <> inline constexpr auto kSchema<Binder> = std::array{"slurm", "apart", "block"};
template <> inline constexpr auto kSchema<Unit> = std::array{"automatic", "none", "thread", "core", "socket", "numa"};

template <> inline constexpr auto kSchema<TaskShape> = std::tuple{
    Field{"cpus", &TaskShape::cpus},
    Field{"threads_per_core", &TaskShape::threads_per_core},
    Field{"unit", &TaskShape::unit}};

template <> inline constexpr auto kSchema<TaskSetup> = std::tuple{
    Field{"job", &TaskSetup::job},
    Field{"step", &TaskSetup::step},
    Field{"run", &TaskSetup::run},
    Field{"ledger_folder", &TaskSetup::ledger_folder},
    Field{"set", &TaskSetup::variables_to_set},
    Field{"unset", &TaskSetup::variables_to_unset},
    Field{"print_bindings", &TaskSetup::print_bindings},
    Field{"confine", &TaskSetup::confine},
    Field{"binder", &TaskSetup::binder},
    Field{"binder_node", &TaskSetup::binder_node},
    Field{"shape", &TaskSetup::shape},
    Field{"ancestors", &TaskSetup::ancestors},
    Field{"job_has_gpus", &TaskSetup::job_has_gpus},
    Field{"gpu_shares", &TaskSetup::gpu_shares},
    Field{"gpu_bind", &TaskSetup::gpu_bind}};
// clang-format on

std::string encode_setup(const TaskSetup& setup) {
  return json_text(to_record(setup)) + "\n";
}

TaskSetup decode_setup(const std::string& text, std::uint32_t job) {
  TaskSetup setup;
  for (const auto& line : split(text, "\n")) {
    if (setup.job != job) from_record(Json::parse(line), setup = {});
  }
  if (setup.shape.cpus < 1) fail("{} is not sound; unset it", kSetupVariable);
  return setup;
}

}  // namespace steplace
