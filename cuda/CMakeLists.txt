# All but the way to cuBLAS. The host harness compiles these too, and brings its own cuBLAS.
set(sources backend.cpp blas.cpp column_cache.cpp compaction.cu engine.cu fused_update.cu lattice_update.cu
  linear_update.cu loaded.cpp memory.cpp plan.cpp products.cu row_sums.cu rows.cpp sparse_products.cu
  stream.cpp survey.cu tiled_update.cu variables.cu workspace.cpp)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(SOFTMARGIN_CUDA_SOURCES ${sources} CACHE INTERNAL "The sources of the CUDA back end")

# nvcc refuses a GCC that is newer than itself, so the .cu files may need an older one.
function(softmargin_find_cuda_host_compiler)
  foreach(name IN ITEMS "" g++-15 g++-14 g++-13 g++-12)
    unset(host)
    set(choice)
    if(name)
      find_program(host ${name} NO_CACHE)
      set(choice -ccbin ${host})
    endif()
    execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} ${choice} -E -x cu /dev/null
      RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    if(status EQUAL 0)
      if(name)
        set(ENV{CUDAHOSTCXX} ${host})  # check_language() and enable_language() both read this
      endif()
      return()
    endif()
  endforeach()
  message(FATAL_ERROR "nvcc accepts none of the compilers found. Install an older g++, such as g++-12, or name "
    "one in CUDAHOSTCXX. To build without GPU support, pass -DSOFTMARGIN_CUDA=OFF.")
endfunction()

if(SOFTMARGIN_CUDA)
  if(CUDAToolkit_NVCC_EXECUTABLE AND NOT CMAKE_CUDA_COMPILER AND NOT CMAKE_CUDA_HOST_COMPILER
      AND NOT DEFINED ENV{CUDAHOSTCXX})
    softmargin_find_cuda_host_compiler()
  endif()
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(NOT SOFTMARGIN_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "Building without the CUDA back end")
  add_library(softmargin_gpu STATIC absent.cpp)
  target_link_libraries(softmargin_gpu PUBLIC softmargin_solver)
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES "80-real;90" CACHE STRING "The GPUs to build for; a plain number adds PTX")
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)

# The runtime is static and cuBLAS is loaded on demand, so programs start where there is no CUDA library.
add_library(softmargin_gpu STATIC ${sources} blas_library.cpp)
target_link_libraries(softmargin_gpu PUBLIC softmargin_solver PRIVATE CUDA::cudart_static fmt::fmt ${CMAKE_DL_LIBS})
set_target_properties(softmargin_gpu PROPERTIES CUDA_STANDARD 20 CUDA_STANDARD_REQUIRED ON
  CUDA_RUNTIME_LIBRARY None CUDA_VISIBILITY_PRESET hidden)
set_source_files_properties(blas_library.cpp PROPERTIES
  COMPILE_DEFINITIONS "SOFTMARGIN_TOOLKIT_LIBRARIES=\"${CUDAToolkit_LIBRARY_DIR}\"")
# Flushing denormal floats to zero makes exp2 one instruction. Doubles are not affected.
target_compile_options(softmargin_gpu PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--ftz=true>
  $<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${SOFTMARGIN_WERROR}>>:--Werror=all-warnings>)
