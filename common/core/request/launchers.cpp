#include "common/core/request/launchers.hpp"

#include <array>
#include <string_view>

#include "common/base/file.hpp"
#include "common/base/lists.hpp"

namespace steplace {
namespace {

/// Distributions add the library's name: mpirun.openmpi, mpiexec.hydra.
std::string without_library(const std::string& program) {
  return program.substr(0, program.find('.'));
}

}  // namespace

bool is_launch_daemon(const std::string& program) {
  constexpr std::array<std::string_view, 5> kDaemons{"orted", "prted", "hydra_pmi_proxy",
                                                     "hydra_bstrap_proxy", "mpispawn"};
  // The kernel keeps 15 bytes of a name.
  if (program == "hydra_bstrap_pr") return true;
  return contains(kDaemons, program);
}

bool is_mpirun(const std::string& program) {
  constexpr std::array<std::string_view, 5> kNames{"mpirun", "mpiexec", "orterun", "oshrun", "prterun"};
  return contains(kNames, without_library(program));
}

bool is_launcher(const std::string& program) {
  constexpr std::array<std::string_view, 5> kOthers{"mpirun_rsh", "prte", "prun", "pterm", "srun"};
  return is_launch_daemon(program) || is_mpirun(program) || contains(kOthers, without_library(program));
}

bool starts_persistent_daemons(const std::vector<std::string>& words) {
  // The daemons' namespace is named after the program that started them: prte for a DVM, else prterun.
  const auto option = std::find(words.begin(), words.end(), "ess_base_nspace");
  if (option == words.end() || std::next(option) == words.end()) return false;
  const std::string& name = *std::next(option);
  return (name.starts_with("prte-") || name.starts_with("\"prte-")) &&
         std::any_of(words.begin(), option, [](const auto& word) { return base_name(word) == "prted"; });
}

}  // namespace steplace
