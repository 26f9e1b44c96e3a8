file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(steplace_common STATIC ${sources})
target_include_directories(steplace_common PUBLIC "${PROJECT_SOURCE_DIR}")
target_include_directories(steplace_common SYSTEM PRIVATE "${HWLOC_INCLUDE_DIR}")
target_include_directories(steplace_common SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(steplace_common PUBLIC STEPLACE_VERSION="${PROJECT_VERSION}")
# libslurm is left to the users of this library: srun and slurmstepd have its symbols already.
target_link_libraries(steplace_common
  PUBLIC nlohmann_json::nlohmann_json Slurm::headers Threads::Threads ${CMAKE_DL_LIBS}
  PRIVATE $<IF:$<TARGET_EXISTS:cereal::cereal>,cereal::cereal,cereal>)

include(Precompile)
steplace_precompile(steplace_common PUBLIC
  <algorithm> <array> <chrono> <functional> <map> <memory> <numeric> <optional> <set> <string> <vector>
  <fmt/core.h> <nlohmann/json.hpp>)
