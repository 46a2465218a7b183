# Fails if ptxas reports that a device function keeps anything in local memory: a spill, or an array that
# should be in registers. Takes NVCC, HOST_OPTION, SOURCE_DIR, SOURCES, ARCHITECTURES and OUTPUT.
foreach(architecture IN LISTS ARCHITECTURES)
  list(APPEND targets -gencode=arch=compute_80,code=sm_${architecture})
endforeach()

set(checked 0)
foreach(source IN LISTS SOURCES)
  file(STRINGS ${source} launches REGEX " launch\\(")
  if(NOT launches)
    continue()
  endif()
  execute_process(
    COMMAND ${NVCC} ${HOST_OPTION} -std=c++20 --ftz=true -fatbin -Xptxas=-v ${targets} -I${SOURCE_DIR} -I${SOURCE_DIR}/src
      -I${SOURCE_DIR}/include ${source} -o ${OUTPUT}
    ERROR_VARIABLE report RESULT_VARIABLE status)
  string(REGEX MATCHALL "Function properties for [^\n]*\n[^\n]*" functions "${report}")
  if(NOT status EQUAL 0 OR NOT functions)
    message(FATAL_ERROR "No report for ${source}:\n${report}")
  endif()
  foreach(function IN LISTS functions)
    if(NOT function MATCHES " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads")
      message(SEND_ERROR "${source}: ${function}")
    endif()
    math(EXPR checked "${checked} + 1")
  endforeach()
endforeach()
if(checked EQUAL 0)
  message(FATAL_ERROR "No device function was found")
endif()
message(STATUS "Checked ${checked} compiled device functions")
