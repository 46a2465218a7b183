cmake_minimum_required(VERSION 4.4)
project(softmargin VERSION 0.1.0 LANGUAGES CXX)

option(SOFTMARGIN_CUDA "Build the CUDA back end if nvcc is found" ON)
option(SOFTMARGIN_PYTHON "Build the Python package" OFF)
option(SOFTMARGIN_TESTS "Build the tests" OFF)
option(SOFTMARGIN_BENCHMARKS "Build the benchmarks" OFF)
option(SOFTMARGIN_UNITY "Compile sources in batches: faster from nothing, slower after an edit" ON)
option(SOFTMARGIN_WERROR "Treat warnings as errors" OFF)
set(SOFTMARGIN_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "softmargin needs GCC 16 or later, but ${CMAKE_CXX_COMPILER} is "
    "${CMAKE_CXX_COMPILER_VERSION}. Name another in CXX, and configure a new build folder.")
endif()
# nvcc stops at C++20, and so do the public headers and those that the .cu files include.
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/require.cmake)
softmargin_require(Eigen3 libeigen3-dev NO_MODULE)  # no one version request takes both 3.4 and 5
if(Eigen3_FOUND AND Eigen3_VERSION VERSION_LESS 3.4)
  softmargin_missing(Eigen3 libeigen3-dev)
endif()
softmargin_require(fmt libfmt-dev 8)
softmargin_require(hwy libhwy-dev 1.0)
softmargin_require(TBB libtbb-dev 2021)

# The toolkit that Debian 12 packages cannot compile C++20.
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND AND CUDAToolkit_VERSION VERSION_LESS 12)
  message(STATUS "CUDA ${CUDAToolkit_VERSION} is too old: the CUDA back end needs 12 or later")
  set(CUDAToolkit_FOUND FALSE)
  set(SOFTMARGIN_CUDA OFF)
endif()

if(SOFTMARGIN_SANITIZE)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${SOFTMARGIN_SANITIZE}>
    $<$<COMPILE_LANGUAGE:CXX>:-fno-sanitize-recover=all>)
  add_link_options(-fsanitize=${SOFTMARGIN_SANITIZE})
endif()

# What every part shares: include paths and warnings.
add_library(softmargin_settings INTERFACE)
target_include_directories(softmargin_settings INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include;${PROJECT_SOURCE_DIR}/src;${PROJECT_SOURCE_DIR}/.>")
target_compile_options(softmargin_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${SOFTMARGIN_WERROR}>>:-Werror>")

add_subdirectory(src/data)
add_subdirectory(src/solver)
add_subdirectory(src/cpu)
add_subdirectory(cuda)
add_subdirectory(src/reference)
add_subdirectory(src/learn)
add_subdirectory(src/io)
add_subdirectory(src/cluster)
add_subdirectory(src/cli)
if(SOFTMARGIN_PYTHON)
  add_subdirectory(src/python)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()

if(SOFTMARGIN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SOFTMARGIN_BENCHMARKS)
  add_subdirectory(bench)
endif()

# The solver and the CPU back end stay out: Highway includes its files again for each instruction set, and
# GCC inlines less in a large unit.
foreach(target IN ITEMS softmargin_data softmargin_learn softmargin_io softmargin_cluster softmargin_commands
    softmargin_gpu softmargin_harness_gpu learn_tests io_tests cli_tests cluster_tests cuda_test solver_tests)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${SOFTMARGIN_UNITY} UNITY_BUILD_BATCH_SIZE 15)
  endif()
endforeach()
