# Finds Slurm's headers and library: beside its commands on the PATH, or under -DSlurm_ROOT=PREFIX.
# Defines Slurm::headers, Slurm::library, Slurm_PREFIX and Slurm_SERIES ("24.11").

if(NOT Slurm_ROOT AND DEFINED ENV{Slurm_ROOT})
  set(Slurm_ROOT "$ENV{Slurm_ROOT}")
endif()
if(Slurm_ROOT)
  # Another Slurm would be no substitute for the one that was named.
  set(where "${Slurm_ROOT}" NO_DEFAULT_PATH)
else()
  # scontrol, as sites and `steplace enable` put wrappers in srun's place. Sites also link to it from /usr/bin.
  find_program(Slurm_SCONTROL scontrol)
  get_filename_component(scontrol "${Slurm_SCONTROL}" REALPATH)
  get_filename_component(where "${scontrol}/../.." ABSOLUTE)
endif()
find_path(Slurm_INCLUDE_DIR slurm/spank.h PATH_SUFFIXES include HINTS ${where})
get_filename_component(Slurm_PREFIX "${Slurm_INCLUDE_DIR}/.." ABSOLUTE)
find_library(Slurm_LIBRARY slurm HINTS "${Slurm_PREFIX}"
  PATH_SUFFIXES lib64 "lib/${CMAKE_LIBRARY_ARCHITECTURE}" lib NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH)

if(Slurm_INCLUDE_DIR)
  set(version_file "${Slurm_INCLUDE_DIR}/slurm/slurm_version.h")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${version_file}")
  file(STRINGS "${version_file}" number REGEX "^#define SLURM_VERSION_NUMBER")
  string(REGEX MATCH "0x[0-9a-fA-F]+" number "${number}")
  math(EXPR series "(${number} >> 16) * 100 + ((${number} >> 8) & 0xff)")
  string(REGEX REPLACE "(..)$" ".\\1" Slurm_SERIES "${series}")
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Slurm
  REQUIRED_VARS Slurm_LIBRARY Slurm_INCLUDE_DIR VERSION_VAR Slurm_SERIES
  REASON_FAILURE_MESSAGE "Install Slurm's development files (libslurm-dev, slurm-devel), or give -DSlurm_ROOT=PREFIX.")

add_library(Slurm::headers INTERFACE IMPORTED)
target_include_directories(Slurm::headers INTERFACE "${Slurm_INCLUDE_DIR}")
# CMake may put it before the static libraries that call it.
add_library(Slurm::library INTERFACE IMPORTED)
target_link_libraries(Slurm::library INTERFACE -Wl,--push-state,--no-as-needed "${Slurm_LIBRARY}" -Wl,--pop-state)
