npuref_operator_sources(operators .)
npuref_library(reference ${operators} error_bounds.cpp formula.cpp mx_scale_rule.cpp realize.cpp windows.cpp
  PUBLIC npuref::core
  PRIVATE Eigen3::Eigen)
# Work is split by parallel_for, and blocked alike on every CPU, so that results are the same everywhere.
target_compile_definitions(npuref_reference PRIVATE EIGEN_DONT_PARALLELIZE EIGEN_NO_CPUID)
target_compile_options(npuref_reference PRIVATE -ftree-vectorize)

npuref_test(reference error_bounds_test.cpp formula_test.cpp operator_bounds_test.cpp realize_test.cpp
  LINK npuref::runtime Eigen3::Eigen)
