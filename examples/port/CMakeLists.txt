add_executable(tail_fault_port tail_fault_port.cpp)
npuref_compile_options(tail_fault_port)
target_link_libraries(tail_fault_port PRIVATE npuref::io npuref::runtime)

add_subdirectory(aclnn)
