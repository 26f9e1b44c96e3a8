# Finds Slurm's headers and library: beside the srun on the PATH, or under -DSlurm_ROOT=PREFIX.
# Defines Slurm::headers, Slurm::library and Slurm_PREFIX.

find_program(Slurm_SRUN srun)
if(Slurm_SRUN)
  get_filename_component(srun_prefix "${Slurm_SRUN}/../.." ABSOLUTE)
endif()
find_path(Slurm_INCLUDE_DIR slurm/spank.h HINTS "${srun_prefix}/include")
get_filename_component(Slurm_PREFIX "${Slurm_INCLUDE_DIR}/.." ABSOLUTE)
find_library(Slurm_LIBRARY slurm HINTS "${Slurm_PREFIX}" PATH_SUFFIXES lib64 lib)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Slurm
  REQUIRED_VARS Slurm_LIBRARY Slurm_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "Install Slurm's development files (libslurm-dev), or give -DSlurm_ROOT=PREFIX.")

add_library(Slurm::headers INTERFACE IMPORTED)
target_include_directories(Slurm::headers INTERFACE "${Slurm_INCLUDE_DIR}")
add_library(Slurm::library UNKNOWN IMPORTED)
set_target_properties(Slurm::library PROPERTIES IMPORTED_LOCATION "${Slurm_LIBRARY}")
