target_sources(npuref_properties PRIVATE
  caller.cpp check.cpp command.cpp contract.cpp diagnosis.cpp saved.cpp staging.cpp state.cpp survey.cpp)

npuref_test(ports check_test.cpp command_test.cpp contract_test.cpp diagnosis_test.cpp
  LINK npuref::properties npuref::zoo)
if(NPUREF_BUILD_TESTS)
  target_compile_definitions(ports_test PRIVATE EXAMPLE_PORT="$<TARGET_FILE:tail_fault_port>")
  add_dependencies(ports_test tail_fault_port)

  add_executable(diagnosis_survey diagnosis_survey.cpp)
  npuref_compile_options(diagnosis_survey)
  target_link_libraries(diagnosis_survey PRIVATE npuref::properties npuref::zoo npuref::io fmt::fmt)
endif()
