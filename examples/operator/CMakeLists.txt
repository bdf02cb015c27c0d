cmake_minimum_required(VERSION 3.25)
project(rms_norm CXX)

find_package(Eigen3 REQUIRED NO_MODULE)
if(NOT TARGET npuref::cli)
  find_package(npuref REQUIRED COMPONENTS cli)
endif()

add_executable(rms_norm rms_norm.cpp)
target_link_libraries(rms_norm PRIVATE npuref::cli npuref::properties Eigen3::Eigen fmt::fmt)

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(fuzz_rms_norm EXCLUDE_FROM_ALL rms_norm.cpp)
  target_compile_definitions(fuzz_rms_norm PRIVATE FUZZ_TARGET)
  target_compile_options(fuzz_rms_norm PRIVATE -fsanitize=fuzzer,address,undefined)
  target_link_libraries(fuzz_rms_norm PRIVATE npuref::properties Eigen3::Eigen fmt::fmt -fsanitize=fuzzer,address,undefined)
endif()
