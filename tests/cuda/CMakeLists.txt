if(NOT TARGET softmargin_harness_gpu)
  return()
endif()

# These loop over whole matrices, so they are optimised.
add_library(cuda_shapes STATIC shapes.cpp)
target_include_directories(cuda_shapes PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(cuda_shapes PUBLIC softmargin_solver)
add_library(cuda_tuning OBJECT tuning.cpp)
softmargin_test_sources(cuda_tuning)
target_link_libraries(cuda_tuning PUBLIC cuda_shapes fmt::fmt)

add_executable(cuda_test fits_test.cpp limits_test.cpp rounds_test.cpp support.cpp variants_test.cpp)
softmargin_test_sources(cuda_test)
target_link_libraries(cuda_test PRIVATE cuda_shapes softmargin_harness_gpu softmargin_harness_headers
  softmargin_cpu softmargin_reference GTest::gtest_main)
# Under a sanitizer, counting the work of larger fits would be slow and show nothing new.
set(filter *)
if(SOFTMARGIN_SANITIZE)
  set(filter -Fits.Need*:Rounds.Wait*)
endif()
add_test(NAME cuda COMMAND cuda_test --gtest_filter=${filter})

add_executable(cuda_tuning_rehearsal)
target_link_libraries(cuda_tuning_rehearsal PRIVATE cuda_tuning softmargin_harness_gpu)
add_test(NAME cuda_tuning_rehearsal COMMAND cuda_tuning_rehearsal quick)

if(SOFTMARGIN_CUDA AND CMAKE_CUDA_COMPILER)
  add_executable(softmargin_cuda_tuning)
  target_link_libraries(softmargin_cuda_tuning PRIVATE cuda_tuning softmargin_gpu)
  add_test(NAME cuda_spills COMMAND ${CMAKE_COMMAND} -DNVCC=${CMAKE_CUDA_COMPILER}
    "-DHOST_OPTION=$<$<BOOL:${CMAKE_CUDA_HOST_COMPILER}>:-ccbin=${CMAKE_CUDA_HOST_COMPILER}>"
    -DSOURCE_DIR=${PROJECT_SOURCE_DIR} "-DSOURCES=${SOFTMARGIN_CUDA_SOURCES}" "-DARCHITECTURES=80;90"
    -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/spills.fatbin -P ${CMAKE_CURRENT_SOURCE_DIR}/check_spills.cmake)
endif()
