add_library(softmargin_cpu STATIC
  backend.cpp
  boxed_rows.cpp
  byte_rows.cpp
  cached_rows.cpp
  dense_rows.cpp
  engine.cpp
  kernel_rows.cpp
  lattice.cpp
  lattice_rows.cpp
  linear_rows.cpp
  panels.cpp
  selection.cpp
  sparse_rows.cpp
  stored_rows.cpp)
target_link_libraries(softmargin_cpu PUBLIC softmargin_solver PRIVATE softmargin_highway)
