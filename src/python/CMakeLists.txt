softmargin_require(Python python3-dev 3.10 COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)  # nanobind's own sources are not ours to lint
nanobind_add_module(softmargin_python NB_DOMAIN softmargin NB_SUPPRESS_WARNINGS
  convert.cpp job.cpp layout.cpp module.cpp results.cpp)
target_link_libraries(softmargin_python PRIVATE softmargin::softmargin softmargin_data TBB::tbb)
target_compile_definitions(softmargin_python PRIVATE SOFTMARGIN_VERSION="${PROJECT_VERSION}")
target_link_options(softmargin_python PRIVATE LINKER:--exclude-libs,ALL)

# The build folder holds the package too: put its `python` folder on PYTHONPATH.
set(package ${PROJECT_BINARY_DIR}/python/softmargin)
set_target_properties(softmargin_python PROPERTIES OUTPUT_NAME _core EXPORT_COMPILE_COMMANDS ON
  LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH_USE_LINK_PATH ON)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/softmargin softmargin/*.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/softmargin/${module} ${package}/${module} SYMBOLIC)
endforeach()

if(SKBUILD)
  # A wheel may rely only on the system's C++ runtime, which can be older than the compiler's.
  target_link_options(softmargin PRIVATE -static-libstdc++)
  target_link_options(softmargin_python PRIVATE -static-libstdc++)
  # auditwheel follows these paths to libraries outside the system's folders, and then replaces them.
  set_target_properties(softmargin PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  if(TARGET tbb)
    set_target_properties(softmargin softmargin_python PROPERTIES
      INSTALL_RPATH $<TARGET_FILE_DIR:tbb>)
  endif()
  install(TARGETS softmargin_python LIBRARY DESTINATION softmargin COMPONENT python)
  install(TARGETS softmargin RUNTIME DESTINATION softmargin/bin COMPONENT python)
  install(FILES _softmargin_command.py DESTINATION . COMPONENT python)
endif()
