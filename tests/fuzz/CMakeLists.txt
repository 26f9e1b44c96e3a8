# NAME_fuzzer.cpp is a fuzzer, and seeds/NAME has its first inputs. Only Clang's sanitized build can link one; other
# builds know of the files for the linter's sake.
file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cpp)
# A library and a program can share a precompiled header only if their flags are the same.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
add_library(fuzzing OBJECT EXCLUDE_FROM_ALL fuzzer.cpp)
target_link_libraries(fuzzing PUBLIC steplace_common Slurm::library GTest::gtest)
steplace_precompile(fuzzing PRIVATE <filesystem> <random> <gtest/gtest.h>)

foreach(source IN LISTS sources)
  get_filename_component(fuzzer "${source}" NAME_WE)
  add_executable(${fuzzer} "${source}")
  target_link_libraries(${fuzzer} PRIVATE fuzzing)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  steplace_precompile(${fuzzer} REUSE_FROM fuzzing)
  if(STEPLACE_SANITIZE AND CMAKE_CXX_COMPILER_ID MATCHES Clang)
    string(REPLACE _fuzzer "" name ${fuzzer})
    file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
    add_test(NAME fuzz.${name} COMMAND ${fuzzer} ${seeds})
    set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 120)
  else()
    set_target_properties(${fuzzer} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()
