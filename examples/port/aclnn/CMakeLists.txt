# With -DCANN_HOME=$ASCEND_HOME_PATH the port runs CANN's operators on an NPU. Without it, it runs npuref's.
cmake_minimum_required(VERSION 3.25)
project(aclnn_port CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(npuref REQUIRED COMPONENTS io runtime)
endif()

add_executable(aclnn_port device_call.cpp main.cpp operators.cpp)
target_link_libraries(aclnn_port PRIVATE npuref::io npuref::runtime)

if(CANN_HOME)
  target_include_directories(aclnn_port SYSTEM PRIVATE "${CANN_HOME}/include" "${CANN_HOME}/include/aclnn")
  target_link_directories(aclnn_port PRIVATE "${CANN_HOME}/lib64")
  # Newer releases have a library of operators for each of the vendor's repositories.
  file(GLOB operators "${CANN_HOME}/lib64/libopapi.so" "${CANN_HOME}/lib64/libopapi_*.so")
  target_link_libraries(aclnn_port PRIVATE ascendcl nnopbase ${operators})
else()
  target_link_libraries(aclnn_port PRIVATE npuref::aclnn)
endif()
