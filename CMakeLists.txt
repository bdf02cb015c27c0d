cmake_minimum_required(VERSION 3.25)
project(npuref VERSION 0.1.0 LANGUAGES CXX)

option(NPUREF_BUILD_TOOLS "Build the npuref command and the property library" ${PROJECT_IS_TOP_LEVEL})
option(NPUREF_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(NPUREF_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(NPUREF_BUILD_FUZZERS "Build the libFuzzer targets (needs clang)" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(GNUInstallDirs)
include(cmake/targets.cmake)

find_package(fmt REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Eigen3 REQUIRED NO_MODULE)
if(NPUREF_BUILD_TOOLS)
  find_package(nlohmann_json REQUIRED)
endif()
if(NPUREF_BUILD_TESTS)
  find_package(GTest REQUIRED)
  enable_testing()
endif()

add_subdirectory(core)
add_subdirectory(infer)
