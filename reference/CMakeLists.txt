npuref_library(reference
  attention_update.cpp attention_worker_combine.cpp dynamic_mx_quant.cpp error_bounds.cpp mhc_pre.cpp
  mx_scale_rule.cpp nsa_compress.cpp realize.cpp
  PUBLIC npuref::core
  PRIVATE Eigen3::Eigen)
# Work is split by parallel_for, and blocked alike on every CPU, so that results are the same everywhere.
target_compile_definitions(npuref_reference PRIVATE EIGEN_DONT_PARALLELIZE EIGEN_NO_CPUID)

npuref_test(reference error_bounds_test.cpp operator_bounds_test.cpp realize_test.cpp
  LINK npuref::infer npuref::reference)
