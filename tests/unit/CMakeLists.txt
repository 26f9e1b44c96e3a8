include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# The pure logic that only one program has.
set(logic
  cli/commands/history/rows cli/commands/history/usage cli/commands/report/advice cli/commands/report/findings
  cli/commands/report/gpu_findings cli/commands/report/node_cpus cli/commands/report/overlap coordinator/ledger/prune
  follower/confinement follower/spread spank/node/gpu_choice)
list(TRANSFORM logic REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cpp")
add_executable(unit_tests ${sources} ${logic})
steplace_precompile(unit_tests PRIVATE <filesystem> <random> <gtest/gtest.h>)
if(STEPLACE_SANITIZE)
  # Older releases of Clang do not define this by themselves.
  target_compile_definitions(unit_tests PRIVATE __SANITIZE_ADDRESS__)
else()
  # Only the property tests run for long enough to repay the optimiser.
  target_compile_options(unit_tests PRIVATE -O0)
  file(GLOB busy_sources *_property_test.cpp simulation.cpp)
  set_source_files_properties(${busy_sources} PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
endif()
target_compile_definitions(unit_tests PRIVATE SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
target_link_libraries(unit_tests PRIVATE steplace_common Slurm::library "${HWLOC_LIBRARY}" GTest::gtest_main)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)
