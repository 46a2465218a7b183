function(softmargin_missing name debian_package)
  message(FATAL_ERROR "softmargin needs ${name}, which is missing or too old. On Debian and Ubuntu its package "
    "is ${debian_package}, and ./dev installs it. Elsewhere, install it and add its prefix to CMAKE_PREFIX_PATH.")
endfunction()

# What a wheel's build fetches where it finds none: a repository and a release of each C++ library.
set(softmargin_source_CLI11 https://github.com/CLIUtils/CLI11 v2.7.2)
set(softmargin_source_Eigen3 https://gitlab.com/libeigen/eigen 5.0.1)
set(softmargin_source_fmt https://github.com/fmtlib/fmt 12.2.0)
set(softmargin_source_hwy https://github.com/google/highway 1.4.0)
set(softmargin_source_nlohmann_json https://github.com/nlohmann/json v3.12.0)
set(softmargin_source_TBB https://github.com/uxlfoundation/oneTBB v2023.1.0)

function(softmargin_fetch name repository release)
  message(STATUS "${name} was not found: fetching ${release} from ${repository}")
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)  # the variables below override the libraries' options
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
  foreach(extra BUILD_TESTING EIGEN_BUILD_DOC HWY_ENABLE_CONTRIB HWY_ENABLE_EXAMPLES HWY_ENABLE_TESTS
      TBB_STRICT TBB_TEST TBBMALLOC_BUILD)
    set(${extra} OFF)
  endforeach()
  unset(CMAKE_CXX_VISIBILITY_PRESET)
  include(FetchContent)
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${release} GIT_SHALLOW ON)
  FetchContent_MakeAvailable(${name})
  if(TARGET hwy AND NOT TARGET hwy::hwy)
    add_library(hwy::hwy ALIAS hwy)
  endif()
endfunction()

# find_package(NAME ...), with a message that says what to install.
macro(softmargin_require name debian_package)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND AND SKBUILD AND DEFINED softmargin_source_${name})
    softmargin_fetch(${name} ${softmargin_source_${name}})
  elseif(NOT ${name}_FOUND)
    softmargin_missing(${name} "${debian_package}")
  endif()
endmacro()
