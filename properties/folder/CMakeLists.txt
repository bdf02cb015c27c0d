npuref_library(operator_folder examples.cpp golden_calls.cpp operator_folder.cpp
  PUBLIC npuref::core
  PRIVATE npuref::golden npuref::python_golden npuref::shape_check npuref::ttk fmt::fmt)

npuref_test(operator_folder operator_folder_test.cpp
  LINK npuref::cann npuref::operator_folder npuref::properties npuref::report)
npuref_test_runs_goldens(operator_folder)
