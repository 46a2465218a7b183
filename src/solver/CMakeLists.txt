# Highway's settings, which every file with run-time dispatch must share. AVX3_DL brings 8-bit products.
# Register tiles are arrays of vectors, which rules out instruction sets whose vectors have no fixed size.
set(left_out "HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV")
if(SOFTMARGIN_SANITIZE)
  string(APPEND left_out "|HWY_SSE4|HWY_AVX3") # each compiles slowly there, and has a twin that stays
endif()
add_library(softmargin_highway INTERFACE)
target_compile_definitions(softmargin_highway INTERFACE HWY_WANT_AVX3_DL
  "HWY_DISABLED_TARGETS=(${left_out})")
target_link_libraries(softmargin_highway INTERFACE hwy::hwy)

add_library(softmargin_solver STATIC
  audit.cpp
  column_sums.cpp
  descent.cpp
  encoding.cpp
  encoding_shares.cpp
  exact_sums.cpp
  grid.cpp
  kernel_error.cpp
  kernel_sums.cpp
  layout.cpp
  levels.cpp
  linear_algebra.cpp
  linear_descent.cpp
  linear_hessian.cpp
  linear_newton.cpp
  linear_start.cpp
  newton.cpp
  report.cpp
  row_algebra.cpp
  row_measures.cpp
  smo.cpp
  solve.cpp
  spatial_order.cpp
  subproblem.cpp
  symmetric.cpp
  working_set.cpp)
target_link_libraries(softmargin_solver PUBLIC softmargin_data PRIVATE Eigen3::Eigen softmargin_highway)
