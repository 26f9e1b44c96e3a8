# The layers, from the bottom. Each links only those before it, and tests/lint holds its includes to the same.
# libslurm is left to the programs: srun and slurmstepd have its symbols already.
include(Precompile)

function(steplace_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(steplace_${name} STATIC ${sources})
  target_link_libraries(steplace_${name} PUBLIC ${ARGN})
  if(NOT name STREQUAL base)
    steplace_precompile(steplace_${name} REUSE_FROM steplace_base)
  endif()
endfunction()

steplace_layer(base nlohmann_json::nlohmann_json Threads::Threads)
target_include_directories(steplace_base PUBLIC "${PROJECT_SOURCE_DIR}")
target_compile_definitions(steplace_base PUBLIC STEPLACE_VERSION="${PROJECT_VERSION}")
set(STEPLACE_COMMON_HEADERS
  <algorithm> <array> <chrono> <functional> <map> <memory> <numeric> <optional> <set> <string> <variant> <vector>
  <expected> <format> <nlohmann/json.hpp> CACHE INTERNAL "")
steplace_precompile(steplace_base PRIVATE ${STEPLACE_COMMON_HEADERS})

steplace_layer(host_list steplace_base)
target_link_libraries(steplace_host_list PRIVATE Slurm::headers)
steplace_layer(core steplace_host_list)
steplace_layer(config steplace_base)
steplace_layer(slurm steplace_core Slurm::headers)
steplace_layer(ledger steplace_slurm steplace_config)
steplace_layer(protocol steplace_ledger)
steplace_layer(binding steplace_ledger ${CMAKE_DL_LIBS})
target_include_directories(steplace_binding SYSTEM PRIVATE "${HWLOC_INCLUDE_DIR}")

# For a program: all layers, of which the linker takes what it needs.
add_library(steplace_common INTERFACE)
target_link_libraries(steplace_common INTERFACE steplace_protocol steplace_binding)
steplace_precompile(steplace_common INTERFACE ${STEPLACE_COMMON_HEADERS})
