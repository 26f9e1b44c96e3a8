file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(steplace-follow ${sources})
target_link_libraries(steplace-follow PRIVATE steplace_common "${HWLOC_LIBRARY}")
target_compile_definitions(steplace-follow PRIVATE STEPLACE_SLURM_PREFIX="${Slurm_PREFIX}")
# The shared C++ library alone would be a third of the memory that it may take.
target_link_options(steplace-follow PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(steplace-follow PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${plugin_dir}")
add_dependencies(steplace_plugin steplace-follow)
install(TARGETS steplace-follow RUNTIME DESTINATION "${plugin_dir}")
