add_subdirectory(unit)
if(NOT STEPLACE_SANITIZE)
  add_subdirectory(integration)
endif()
