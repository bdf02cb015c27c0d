cmake_minimum_required(VERSION 3.25)
project(aclnn_quantise C)

find_package(npuref REQUIRED COMPONENTS aclnn)

add_executable(aclnn_quantise quantise.c)
target_link_libraries(aclnn_quantise PRIVATE npuref::aclnn)
