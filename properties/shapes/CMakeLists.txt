npuref_library(shape_check
  baseline.cpp
  calling.cpp
  cann_names.cpp
  case.cpp
  case_parse.cpp
  case_text.cpp
  check.cpp
  check_operator.cpp
  fault.cpp
  findings.cpp
  general_judge.cpp
  golden_check.cpp
  golden_conventions.cpp
  golden_judge.cpp
  golden_misfit.cpp
  golden_oracle.cpp
  interface.cpp
  known_judge.cpp
  mutator.cpp
  plausible.cpp
  precedents.cpp
  roster.cpp
  search_general.cpp
  search_golden.cpp
  search_known.cpp
  seeds.cpp
  simplify.cpp
  small_cases.cpp
  subject.cpp
  translation.cpp
  PUBLIC npuref::cann npuref::io npuref::judge
  PRIVATE npuref::properties npuref::python_golden fmt::fmt nlohmann_json::nlohmann_json)

npuref_library(shape_fuzz fuzz.cpp PRIVATE npuref::cann_host npuref::report npuref::shape_check fmt::fmt)
include("${PROJECT_SOURCE_DIR}/cmake/shape-fuzzer.cmake")
install(FILES "${PROJECT_SOURCE_DIR}/cmake/shape-fuzzer.cmake" DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/npuref")

npuref_test(shape_check case_text_test.cpp check_test.cpp since_test.cpp
  LINK npuref::shape_check npuref::report nlohmann_json::nlohmann_json)
npuref_test_runs_goldens(shape_check)
if(NPUREF_BUILD_TESTS)
  target_compile_definitions(shape_check_test PRIVATE NPUREF_EXAMPLES="${PROJECT_SOURCE_DIR}/examples/shape_function"
                                                      NPUREF_SCRATCH="${CMAKE_CURRENT_BINARY_DIR}")
endif()

npuref_test(golden_check golden_check_test.cpp LINK npuref::shape_check)
npuref_test_runs_goldens(golden_check)
