# The program, the public headers, and the static libraries with a CMake package that links them.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Gathers into `libraries` a target and all that it links of this project's.
function(softmargin_gather target)
  list(APPEND libraries ${target})
  get_target_property(links ${target} INTERFACE_LINK_LIBRARIES)
  string(REGEX MATCHALL "[^;<>:]+" names "${links}")
  foreach(name IN LISTS names)
    if(name MATCHES "^softmargin_" AND NOT name IN_LIST libraries)
      softmargin_gather(${name})
    endif()
  endforeach()
  set(libraries ${libraries} PARENT_SCOPE)
endfunction()
softmargin_gather(softmargin_library)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/softmargin)
set_target_properties(softmargin_library PROPERTIES EXPORT_NAME softmargin)
set_target_properties(softmargin PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS softmargin)
if(TARGET softmargin_mpi)
  install(TARGETS softmargin_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/softmargin)
  file(RELATIVE_PATH module_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/softmargin)
  set_property(TARGET softmargin APPEND PROPERTY INSTALL_RPATH $ORIGIN/${module_folder})
endif()
install(DIRECTORY include/softmargin TYPE INCLUDE)
install(TARGETS ${libraries} EXPORT softmargin-targets
  ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/softmargin INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT softmargin-targets NAMESPACE softmargin:: DESTINATION ${package_folder})

get_target_property(gpu_links softmargin_gpu INTERFACE_LINK_LIBRARIES)
string(REGEX MATCH "CUDA::" links_cuda "${gpu_links}")
configure_file(cmake/softmargin-config.cmake.in softmargin-config.cmake @ONLY)
write_basic_package_version_file(softmargin-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/softmargin-config.cmake ${PROJECT_BINARY_DIR}/softmargin-config-version.cmake
  DESTINATION ${package_folder})
