add_library(learn_support STATIC support.cpp)
softmargin_test_sources(learn_support)
target_link_libraries(learn_support PUBLIC softmargin_validate)

add_library(learn_tests OBJECT classes_test.cpp explain_test.cpp fit_test.cpp interface_test.cpp pitfalls_test.cpp
  metrics_test.cpp tune_test.cpp types_test.cpp)
softmargin_test_sources(learn_tests)
target_link_libraries(learn_tests PUBLIC learn_support softmargin_validate GTest::gmock GTest::gtest_main)

add_executable(learn_test)
target_link_libraries(learn_test PRIVATE learn_tests softmargin_validate softmargin_learn softmargin_gpu)
add_test(NAME learn COMMAND learn_test)

# The same tests on the CUDA sources in the host harness, which is too slow for the large ones.
if(TARGET softmargin_harness_gpu)
  add_executable(learn_harness_test)
  target_link_libraries(learn_harness_test PRIVATE learn_tests softmargin_validate softmargin_learn softmargin_harness_gpu)
  add_test(NAME learn_harness COMMAND learn_harness_test --gtest_filter=*/cuda-*Large*)
  set_tests_properties(learn_harness PROPERTIES ENVIRONMENT SOFTMARGIN_REQUIRE_GPU=1)
endif()
