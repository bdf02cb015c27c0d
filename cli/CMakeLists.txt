npuref_require(CLI11 libcli11-dev cli11)

npuref_library(cli
  case_writer.cpp
  check_command.cpp
  check_infer.cpp
  check_port.cpp
  command.cpp
  compare_command.cpp
  gen_command.cpp
  gen_csv_command.cpp
  got_directory.cpp
  infer_command.cpp
  main.cpp
  operator_option.cpp
  ops_command.cpp
  run_command.cpp
  selection.cpp
  terminal.cpp
  PUBLIC npuref::runtime
  PRIVATE
  npuref::io
  npuref::operator_folder
  npuref::properties
  npuref::report
  npuref::shape_check
  npuref::ttk
  CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(npuref_cli PRIVATE NPUREF_VERSION="${PROJECT_VERSION}")

add_executable(npuref npuref.cpp)
npuref_compile_options(npuref)
target_link_libraries(npuref PRIVATE npuref::cli)
set_target_properties(npuref PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
# Parsing arguments takes no time either way, but optimising CLI11 does.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS npuref)

if(NPUREF_BUILD_TESTS)
  add_executable(bare_program bare_program.cpp)
  npuref_compile_options(bare_program)
  target_link_libraries(bare_program PRIVATE npuref::cli)
endif()
npuref_test(command_line command_line_test.cpp files_test.cpp operator_option_test.cpp
  LINK npuref::io npuref::runtime nlohmann_json::nlohmann_json)
npuref_test_runs_goldens(command_line)
if(NPUREF_BUILD_TESTS)
  target_compile_definitions(command_line_test PRIVATE NPUREF_PROGRAM="$<TARGET_FILE:npuref>"
                                                       FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
                                                       BARE_PROGRAM="$<TARGET_FILE:bare_program>"
                                                       EXAMPLE_PORT="$<TARGET_FILE:tail_fault_port>")
  add_dependencies(command_line_test npuref bare_program tail_fault_port)
endif()
