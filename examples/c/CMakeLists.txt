cmake_minimum_required(VERSION 3.25)
project(quantise C)

find_package(npuref REQUIRED COMPONENTS c)

add_executable(quantise quantise.c)
target_link_libraries(quantise PRIVATE npuref::c)
