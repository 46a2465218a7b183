softmargin_require(CLI11 libcli11-dev)

# The library as users link it.
add_library(softmargin_library INTERFACE)
add_library(softmargin::softmargin ALIAS softmargin_library)
target_compile_features(softmargin_library INTERFACE cxx_std_20)
target_include_directories(softmargin_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(softmargin_library INTERFACE
  $<LINK_ONLY:softmargin_validate> $<LINK_ONLY:softmargin_io> $<LINK_ONLY:softmargin_gpu>)

add_library(softmargin_commands OBJECT
  console.cpp fit_report.cpp main.cpp options.cpp parser.cpp reading_options.cpp signals.cpp
  compare.cpp convert.cpp devices.cpp generate.cpp predict.cpp train.cpp
  svm_command.cpp svm_predict.cpp svm_train.cpp
  checkpoint.cpp files.cpp formatting.cpp scores.cpp tune.cpp values.cpp
  explain.cpp slack_report.cpp sweep.cpp validate.cpp)
target_link_libraries(softmargin_commands PUBLIC softmargin_validate softmargin_cluster PRIVATE CLI11::CLI11)

add_executable(softmargin)
target_link_libraries(softmargin PRIVATE softmargin_commands softmargin::softmargin)
if(TARGET softmargin_mpi)
  add_dependencies(softmargin softmargin_mpi)
  set_target_properties(softmargin PROPERTIES BUILD_RPATH $ORIGIN)
endif()

# Links with LIBSVM's names. They have a folder of their own, so that they hide LIBSVM's only where asked to.
include(GNUInstallDirs)
set(link_folder ${CMAKE_INSTALL_LIBEXECDIR}/softmargin)
file(RELATIVE_PATH installed_program
  ${CMAKE_INSTALL_FULL_LIBEXECDIR}/softmargin ${CMAKE_INSTALL_FULL_BINDIR}/softmargin)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libsvm)
foreach(name svm-train svm-predict)
  file(CREATE_LINK ../softmargin ${PROJECT_BINARY_DIR}/libsvm/${name} SYMBOLIC)
  file(CREATE_LINK ${installed_program} ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
  if(NOT SKBUILD)  # a wheel holds no links
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${link_folder})
  endif()
endforeach()

# Parsing a command line takes no time, but optimising the parser takes long.
set_source_files_properties(parser.cpp PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS SOFTMARGIN_VERSION="${PROJECT_VERSION}")
