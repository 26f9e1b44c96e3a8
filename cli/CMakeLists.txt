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
# It then starts sooner, and runs on nodes that lack the compiler that a site has built it with.
target_link_options(steplace PRIVATE -static-libstdc++ -static-libgcc)
install(TARGETS steplace)

foreach(script prun srun-rsh)
  configure_file("${PROJECT_SOURCE_DIR}/etc/launch/${script}" "${PROJECT_BINARY_DIR}/${plugin_dir}/launch/${script}" COPYONLY)
  install(PROGRAMS "${PROJECT_SOURCE_DIR}/etc/launch/${script}" DESTINATION "${plugin_dir}/launch")
endforeach()

foreach(page steplace.1 steplace-plugstack.5 steplace-options.7)
  string(REGEX MATCH "[0-9]$" section ${page})
  set(folder "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_MANDIR}/man${section}")
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(TARGET steplace POST_BUILD COMMAND steplace man-page ${page} > "${folder}/${page}" VERBATIM)
endforeach()
