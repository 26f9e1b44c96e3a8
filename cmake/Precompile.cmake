# steplace_precompile(TARGET SCOPE HEADER...): target_precompile_headers, except under a compiler cache, which
# precompiled headers would defeat.
function(steplace_precompile target scope)
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    target_precompile_headers(${target} ${scope} ${ARGN})
  endif()
endfunction()
