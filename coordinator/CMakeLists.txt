find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(steplace-coordinator ${sources})
target_include_directories(steplace-coordinator SYSTEM PRIVATE "${ASIO_INCLUDE_DIR}")
target_link_libraries(steplace-coordinator PRIVATE steplace_common Slurm::library)
# It then starts sooner, and runs on nodes that lack the compiler that a site has built it with.
target_link_options(steplace-coordinator PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(steplace-coordinator PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${plugin_dir}")
add_dependencies(steplace_plugin steplace-coordinator)
install(TARGETS steplace-coordinator RUNTIME DESTINATION "${plugin_dir}")
