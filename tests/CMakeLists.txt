softmargin_require(GTest "libgtest-dev with libgmock-dev" CONFIG)

# Test code gains nothing from optimisation, and compiles much faster without it.
function(softmargin_test_sources target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  target_link_libraries(${target} PRIVATE softmargin_settings GTest::gtest GTest::gmock)
endfunction()

add_subdirectory(harness)
add_subdirectory(backend)
add_subdirectory(cuda)
add_subdirectory(solver)
add_subdirectory(learn)
add_subdirectory(io)
add_subdirectory(cli)
add_subdirectory(cluster)

# tests/fuzz/run builds this with Clang. It is listed so that the linter reads it.
add_library(fuzz_parsers OBJECT EXCLUDE_FROM_ALL fuzz/parsers.cpp)
target_link_libraries(fuzz_parsers PRIVATE softmargin_settings)
add_subdirectory(gpu)
if(NOT SOFTMARGIN_SANITIZE)
  add_subdirectory(install)
endif()
if(SOFTMARGIN_PYTHON)
  add_subdirectory(python)
  add_subdirectory(docs)
endif()
