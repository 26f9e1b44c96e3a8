file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(steplace_plugin MODULE ${sources})
target_link_libraries(steplace_plugin PRIVATE steplace_common)
set_target_properties(steplace_plugin PROPERTIES
  PREFIX "" OUTPUT_NAME steplace LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${plugin_dir}"
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
# Every srun and slurmstepd loads the plugin, and the shared C++ library would slow each of them.
# nodelete, as srun unloads its plugins while our exit handler and threads may still need their code.
target_link_options(steplace_plugin PRIVATE
  -static-libstdc++ -static-libgcc LINKER:-z,nodelete "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
install(TARGETS steplace_plugin LIBRARY DESTINATION "${plugin_dir}")
