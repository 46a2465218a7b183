add_library(softmargin_cluster STATIC holders.cpp leader.cpp level_share.cpp machine.cpp member.cpp ranks.cpp
  reading.cpp row_messages.cpp training.cpp)
target_link_libraries(softmargin_cluster PUBLIC softmargin_io PRIVATE ${CMAKE_DL_LIBS})

# A wheel must not bring an MPI of its own, and MPI's libraries set off the sanitizers.
set(MPI_CXX_SKIP_MPICXX ON)
if(NOT SKBUILD AND NOT SOFTMARGIN_SANITIZE)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(NOT MPI_CXX_FOUND)
  message(STATUS "Building without MPI, and so without --distributed")
  return()
endif()

# This alone links MPI. The program loads it on demand, from a folder on its run path.
add_library(softmargin_mpi MODULE mpi_transport.cpp)
target_link_libraries(softmargin_mpi PRIVATE softmargin_settings MPI::MPI_CXX)
set_target_properties(softmargin_mpi PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)
