# Each test_* function of each script is a test.
file(GLOB scripts CONFIGURE_DEPENDS *.sh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
foreach(script IN LISTS scripts)
  get_filename_component(topic "${script}" NAME_WE)
  file(STRINGS "${script}" functions REGEX "^test_[a-z0-9_]+\\(\\)")
  foreach(function IN LISTS functions)
    string(REGEX REPLACE "^test_([a-z0-9_]+).*" "\\1" name "${function}")
    add_test(NAME ${topic}.${name}
      COMMAND sh -c "PATH=\"$0:$PATH\" exec \"$@\"" "$<TARGET_FILE_DIR:steplace>" "${script}" test_${name})
    set_tests_properties(${topic}.${name} PROPERTIES
      LABELS integration TIMEOUT 120 SKIP_RETURN_CODE 77
      ENVIRONMENT "MPI_PROGRAMS=${CMAKE_CURRENT_BINARY_DIR};KERNEL_FOLDER=${PROJECT_BINARY_DIR}/kernel")
  endforeach()
endforeach()

# The emulator is slow.
set_tests_properties(two_sockets.moved_ranks_keep_their_cpus two_sockets.own_bindings_fit_inside_cpusets
  PROPERTIES TIMEOUT 900 PROCESSORS 2)

# The MPI programs, once for each library that is installed. The tests of a missing one are skipped.
find_package(PkgConfig REQUIRED)
set(example "${PROJECT_SOURCE_DIR}/etc/examples/coupled")
add_executable(hub "${example}/hub.cpp")
pkg_check_modules(openmpi QUIET IMPORTED_TARGET ompi-c)
pkg_check_modules(mpich QUIET IMPORTED_TARGET mpich)
foreach(library openmpi mpich)
  if(${library}_FOUND)
    foreach(source mpi_view.cpp "${example}/solver.cpp")
      get_filename_component(program "${source}" NAME_WE)
      add_executable(${program}.${library} "${source}")
      target_compile_definitions(${program}.${library} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
      target_link_libraries(${program}.${library} PRIVATE PkgConfig::${library})
      if(library STREQUAL mpich)
        target_sources(${program}.${library} PRIVATE quick_finalize.cpp)
      endif()
    endforeach()
  endif()
endforeach()
