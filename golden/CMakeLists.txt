npuref_library(golden contents.cpp define.cpp estimate.cpp family.cpp golden.cpp planning.cpp probing.cpp ties.cpp
  PUBLIC npuref::core
  PRIVATE npuref::cases npuref::infer npuref::reference fmt::fmt)
npuref_test(golden define_test.cpp LINK npuref::golden npuref::judge)

# The server travels inside the executable, so that a golden needs no npuref package.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS server.py)
file(READ server.py server)
file(CONFIGURE OUTPUT server.inc CONTENT "R\"npuref_server(@server@)npuref_server\"\n" @ONLY)
npuref_library(python_golden interpreter.cpp python_golden.cpp sources.cpp
  PUBLIC npuref::core npuref::io
  PRIVATE npuref::cann fmt::fmt nlohmann_json::nlohmann_json)
target_include_directories(npuref_python_golden PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

npuref_test(python_golden python_golden_test.cpp LINK npuref::python_golden)
npuref_test_runs_goldens(python_golden)
