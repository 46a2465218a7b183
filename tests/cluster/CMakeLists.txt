if(NOT TARGET softmargin_mpi OR NOT MPIEXEC_EXECUTABLE)
  # In GoogleTest's words, so that ./dev test lists it with the other skipped tests.
  add_test(NAME cluster COMMAND printf "cluster: Skipped\\nthis build has no MPI\\n")
  set_tests_properties(cluster PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()

add_executable(cluster_tests failures_test.cpp files_test.cpp fits_test.cpp)
softmargin_test_sources(cluster_tests)
target_compile_definitions(cluster_tests PRIVATE SOFTMARGIN_PROGRAM_FOLDER="$<TARGET_FILE_DIR:softmargin>"
  SOFTMARGIN_MPIEXEC="${MPIEXEC_EXECUTABLE}")
target_link_libraries(cluster_tests PRIVATE learn_support softmargin::softmargin GTest::gtest_main)
add_dependencies(cluster_tests softmargin)
add_test(NAME cluster COMMAND cluster_tests)
set_tests_properties(cluster PROPERTIES TIMEOUT 600)

# The program on the CUDA sources in the host harness, as a machine with two GPUs.
if(TARGET softmargin_harness_gpu)
  add_executable(softmargin_in_harness two_gpus.cpp)
  target_link_libraries(softmargin_in_harness
    PRIVATE softmargin_commands softmargin_validate softmargin_cluster softmargin_learn softmargin_harness_gpu)
  set_target_properties(softmargin_in_harness PROPERTIES BUILD_RPATH $ORIGIN)
  add_dependencies(cluster_tests softmargin_in_harness)
endif()
