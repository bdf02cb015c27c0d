find_package(CLI11 REQUIRED)

add_executable(npuref
  check_command.cpp
  compare_command.cpp
  gen_command.cpp
  infer_command.cpp
  main.cpp
  ops_command.cpp
  run_command.cpp
  selection.cpp
  terminal.cpp)
npuref_compile_options(npuref)
target_compile_definitions(npuref PRIVATE NPUREF_VERSION="${PROJECT_VERSION}")
target_link_libraries(npuref PRIVATE
  npuref::io
  npuref::properties
  npuref::report
  CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
set_target_properties(npuref PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
# Parsing arguments takes no time either way, but optimising CLI11 does.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
