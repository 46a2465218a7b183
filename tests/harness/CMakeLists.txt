# The harness needs the CUDA Toolkit's headers, but neither nvcc nor a GPU.
if(NOT CUDAToolkit_FOUND)
  message(STATUS "No CUDA Toolkit: the CUDA sources will not be tested")
  return()
endif()
softmargin_require(Boost libboost-context-dev CONFIG COMPONENTS context)
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE thrust_directories)
list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_directory)
find_path(SOFTMARGIN_THRUST_DIRECTORY thrust/copy.h HINTS ${thrust_directories} ${cuda_directory} REQUIRED)

add_library(softmargin_harness STATIC cublas.cpp machine.cpp memory.cpp scheduler.cpp streams.cpp)
target_include_directories(softmargin_harness PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(softmargin_harness SYSTEM PRIVATE ${cuda_directory})
target_compile_options(softmargin_harness PRIVATE -O3 -fno-sanitize=all)
target_link_libraries(softmargin_harness PUBLIC softmargin_settings PRIVATE Boost::context)

add_library(softmargin_harness_headers INTERFACE)
target_include_directories(softmargin_harness_headers SYSTEM INTERFACE
  shadow ${SOFTMARGIN_THRUST_DIRECTORY} ${cuda_directory})
target_compile_definitions(softmargin_harness_headers INTERFACE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
target_compile_options(softmargin_harness_headers INTERFACE -Wno-unknown-pragmas -fno-sanitize=null)

# Makes the host compiler build the target's CUDA sources for the harness.
function(softmargin_harness_sources target)
  target_link_libraries(${target} PUBLIC softmargin_harness PRIVATE softmargin_harness_headers)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cu$")
  set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
  target_compile_options(${target} PRIVATE "SHELL:-include cuda_runtime.h")
endfunction()

# A drop-in for softmargin_gpu.
if(SOFTMARGIN_CUDA_SOURCES)
  add_library(softmargin_harness_gpu STATIC ${SOFTMARGIN_CUDA_SOURCES})
  target_link_libraries(softmargin_harness_gpu PUBLIC softmargin_solver)
  softmargin_harness_sources(softmargin_harness_gpu)
endif()

# Never built: it shows clang-tidy how to read the benchmarks' CUDA source.
add_library(bench_gpu_for_lint OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/gpu_ceilings.cu)
softmargin_harness_sources(bench_gpu_for_lint)

add_executable(harness_test planted_bugs_test.cu)
softmargin_test_sources(harness_test)
softmargin_harness_sources(harness_test)
target_link_libraries(harness_test PRIVATE GTest::gtest_main)
add_test(NAME harness COMMAND harness_test)
