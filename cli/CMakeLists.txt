file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(steplace ${sources})
# Text in other languages has files of its own, and is compiled in as a string.
file(GLOB_RECURSE texts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.css)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${texts})
foreach(name IN LISTS texts)
  file(READ "${name}" text)
  file(CONFIGURE OUTPUT "texts/${name}.inc" CONTENT "R\"text(@text@)text\"" @ONLY)
endforeach()
target_include_directories(steplace PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/texts")

file(RELATIVE_PATH plugin_from_bin "/${CMAKE_INSTALL_BINDIR}" "/${plugin_dir}/steplace.so")
target_compile_definitions(steplace PRIVATE
  STEPLACE_PLUGIN_FROM_BIN="${plugin_from_bin}" STEPLACE_SLURM_PREFIX="${Slurm_PREFIX}")
target_link_libraries(steplace PRIVATE steplace_common Slurm::library CLI11::CLI11)
set_target_properties(steplace PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}")
install(TARGETS steplace)
