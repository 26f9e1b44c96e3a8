file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(steplace ${sources})
file(RELATIVE_PATH plugin_from_bin "/${CMAKE_INSTALL_BINDIR}" "/${plugin_dir}/steplace.so")
target_compile_definitions(steplace PRIVATE
  STEPLACE_PLUGIN_FROM_BIN="${plugin_from_bin}" STEPLACE_SLURM_PREFIX="${Slurm_PREFIX}")
target_link_libraries(steplace PRIVATE steplace_common Slurm::library CLI11::CLI11)
set_target_properties(steplace PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}")
install(TARGETS steplace)
