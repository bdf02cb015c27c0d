cmake_minimum_required(VERSION 3.25)
project(port_test CXX)

find_package(GTest REQUIRED)
find_package(npuref REQUIRED COMPONENTS properties)

add_executable(port_test port_test.cpp property_test.cpp)
target_link_libraries(port_test PRIVATE npuref::properties GTest::gtest_main)
