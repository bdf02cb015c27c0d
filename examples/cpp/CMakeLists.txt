cmake_minimum_required(VERSION 3.25)
project(merge_shards CXX)

find_package(npuref REQUIRED COMPONENTS runtime)

add_executable(merge_shards merge_shards.cpp)
target_link_libraries(merge_shards PRIVATE npuref::runtime)
