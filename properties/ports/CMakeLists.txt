target_sources(npuref_properties PRIVATE check.cpp command.cpp staging.cpp)

npuref_test(ports check_test.cpp command_test.cpp LINK npuref::properties)
if(NPUREF_BUILD_TESTS)
  target_compile_definitions(ports_test PRIVATE EXAMPLE_PORT="$<TARGET_FILE:tail_fault_port>")
  add_dependencies(ports_test tail_fault_port)
endif()
