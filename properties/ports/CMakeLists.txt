npuref_library(port command.cpp
  PUBLIC npuref::properties
  PRIVATE npuref::io npuref::system fmt::fmt)

npuref_test(port command_test.cpp LINK npuref::port npuref::system)
if(NPUREF_BUILD_TESTS)
  target_compile_definitions(port_test PRIVATE EXAMPLE_PORT="$<TARGET_FILE:tail_fault_port>")
  add_dependencies(port_test tail_fault_port)
endif()
